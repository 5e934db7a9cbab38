# Libraries that a target's system has. `*` matches, and Windows names are lower-case.
linux:
  source: glibc, libgcc, libstdc++ and zlib, which even a minimal image has
  glibc: [ld-linux*.so.*, libc.so.6, libm.so.6, libmvec.so.1, libdl.so.2, librt.so.1, libpthread.so.0,
    libutil.so.1, libresolv.so.2, libanl.so.1, libnsl.so.1, libcrypt.so.1, libgcc_s.so.1, libstdc++.so.6,
    libz.so.1]
  musl: [ld-musl-*.so.1, libc.musl-*.so.1, libc.so, libz.so.1]

usual:
  source: the rest of auditwheel's manylinux list; desktops have them, slim images and Pi OS Lite may not
  names: [libatomic.so.1, libexpat.so.1, libX11.so.6, libXext.so.6, libXrender.so.1, libICE.so.6, libSM.so.6,
    libGL.so.1, libglib-2.0.so.0, libgobject-2.0.so.0, libgthread-2.0.so.0]

macos:
  source: the dyld shared cache
  names: [/usr/lib/*, /System/Library/*]

windows:
  source: the parts of Windows 10's System32 that native Python packages import
  names: [api-ms-win-*, ext-ms-*, advapi32.dll, avicap32.dll, avrt.dll, bcrypt.dll, bcryptprimitives.dll,
    cabinet.dll, cfgmgr32.dll, combase.dll, comctl32.dll, comdlg32.dll, crypt32.dll, d2d1.dll, d3d9.dll,
    d3d11.dll, d3d12.dll, d3dcompiler_47.dll, dbgeng.dll, dbghelp.dll, dnsapi.dll, dwmapi.dll, dwrite.dll,
    dxcore.dll, dxgi.dll, dxva2.dll, gdi32.dll, gdiplus.dll, glu32.dll, hid.dll, imagehlp.dll, imm32.dll,
    iphlpapi.dll, kernel32.dll, kernelbase.dll, mf.dll, mfplat.dll, mfreadwrite.dll, mpr.dll, msi.dll,
    msimg32.dll, msvcrt.dll, mswsock.dll, ncrypt.dll, netapi32.dll, normaliz.dll, ntdll.dll, odbc32.dll,
    ole32.dll, oleacc.dll, oleaut32.dll, opengl32.dll, pdh.dll, powrprof.dll, propsys.dll, psapi.dll,
    rpcrt4.dll, secur32.dll, setupapi.dll, shcore.dll, shell32.dll, shlwapi.dll, ucrtbase.dll, urlmon.dll,
    user32.dll, userenv.dll, usp10.dll, uxtheme.dll, version.dll, wer.dll, wevtapi.dll, windowscodecs.dll,
    winhttp.dll, wininet.dll, winmm.dll, winspool.drv, wintrust.dll, winusb.dll, wldap32.dll, ws2_32.dll,
    wsock32.dll, wtsapi32.dll]
  # What an installed Python brings.
  python: [python3*.dll, vcruntime140.dll, vcruntime140_1.dll]
  vc_runtime: [msvcp140*.dll, vcruntime140*.dll, concrt140*.dll, vcomp140*.dll]
  # Windows has old copies of its own, which win over any that is not beside the program.
  shadowing: [onnxruntime.dll, directml.dll]

drivers:
  source: the files of NVIDIA's, Intel's and AMD's drivers, which must match the machine's kernel module
  names: [libcuda.so*, libcuda-*.so*, libcudadebugger.so*, libnvidia-*.so*, libnvcuvid.so*, libnvdla_*.so*, libnvrm*.so*,
    libze_intel_*.so*, libigdrcl.so*, libamdocl*.so*, nvcuda.dll, nvml.dll, nvapi64.dll]

cuda:
  source: the imports of the published onnxruntime-gpu wheels, and NVIDIA's names for the rest
  by_major:
    11: [libcudart.so.11.0, libcublas.so.11, libcublasLt.so.11, libcufft.so.10, libcurand.so.10, libnvrtc.so.11.2,
      libcusparse.so.11, libcusolver.so.11, cudart64_110.dll, cublas64_11.dll, cublaslt64_11.dll, cufft64_10.dll,
      curand64_10.dll, nvrtc64_112_0.dll]
    12: [libcudart.so.12, libcublas.so.12, libcublasLt.so.12, libcufft.so.11, libcurand.so.10, libnvrtc.so.12,
      libcusparse.so.12, libcusolver.so.11, libnvJitLink.so.12, cudart64_12.dll, cublas64_12.dll,
      cublaslt64_12.dll, cufft64_11.dll, curand64_10.dll, nvrtc64_120_0.dll]
    13: [libcudart.so.13, libcublas.so.13, libcublasLt.so.13, libcufft.so.12, libcurand.so.10, libnvrtc.so.13,
      libcusparse.so.12, libcusolver.so.12, libnvJitLink.so.13, cudart64_13.dll, cublas64_13.dll,
      cublaslt64_13.dll, cufft64_12.dll, curand64_10.dll, nvrtc64_130_0.dll]

# MAJOR stands for the target's major version.
cudnn: [libcudnn*.so.MAJOR, cudnn*64_MAJOR.dll]
tensorrt: [libnvinfer*.so.MAJOR*, libnvonnxparser.so.MAJOR, nvinfer*_MAJOR.dll, nvonnxparser_MAJOR.dll]
