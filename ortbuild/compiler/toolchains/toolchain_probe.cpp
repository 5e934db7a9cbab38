// Uses the parts of glibc and libstdc++ that ONNX Runtime uses and that gained new symbol
// versions, so that its needs show in a second what the real build's would be. Never run.
#include <dlfcn.h>
#include <pthread.h>
#include <sys/stat.h>

#include <cmath>
#include <condition_variable>
#include <cstdlib>
#include <exception>
#include <filesystem>
#include <iostream>
#include <sstream>
#include <vector>

double probe(const char* text, double x, void* (*task)(void*), std::unique_lock<std::mutex>& lock) {
  struct stat status;
  pthread_t thread;
  pthread_create(&thread, nullptr, task, dlopen(text, RTLD_NOW));
  std::condition_variable().wait(lock);
  std::vector<double> values(stat(text, &status) + std::strtol(text, nullptr, 10));
  std::ostringstream words;
  words << std::filesystem::exists(text) << bool(std::current_exception());
  std::cerr << words.str();
  return std::exp(x) + std::log(x) + std::pow(x, values[0]) + std::fmod(x, values[1]);
}
