# For each core: what /proc/cpuinfo says of it, and GCC's flags for it.
# Source: the part numbers and feature names of Linux's arch/arm64; GCC's manual. The Pi 3 and 4 have no crypto.
cortex-a7:
  part: 0xc07
  features: half thumb fastmult vfp edsp neon vfpv3 tls vfpv4 idiva idivt vfpd32 lpae
  flags: -march=armv7-a -mfpu=neon-vfpv4 -mfloat-abi=hard -mtune=cortex-a7
cortex-a53:
  part: 0xd03
  features: fp asimd evtstrm crc32 cpuid
  flags: -march=armv8-a -mtune=cortex-a53
cortex-a72:
  part: 0xd08
  features: fp asimd evtstrm crc32 cpuid
  flags: -march=armv8-a+crc -mtune=cortex-a72
cortex-a76:
  part: 0xd0b
  features: fp asimd evtstrm aes pmull sha1 sha2 crc32 atomics fphp asimdhp cpuid asimdrdm lrcpc dcpop asimddp
  flags: -march=armv8.2-a+fp16+dotprod -mtune=cortex-a76
