#!/bin/sh
# Runs in the build root, in the patched tree, with this folder at /recipe and an empty /out.
set -eu
cp /recipe/drive_model.h hw/scsi/
for target in i386 x86_64; do
	cp /recipe/devices.mak "configs/devices/$target-softmmu/bufferlab.mak"
done
mkdir build
cd build
# The guest is the user's own, so hardening that slows every helper call is left out.
../configure --cc="sh /recipe/compiler.sh" --with-pkgversion=bufferlab \
	--target-list=i386-softmmu,x86_64-softmmu --enable-tcg --enable-kvm \
	--without-default-features --without-default-devices \
	--with-devices-i386=bufferlab --with-devices-x86_64=bufferlab \
	--static --disable-pie --disable-download --disable-install-blobs --disable-fdt \
	--disable-debug-info --disable-werror --disable-qom-cast-debug --enable-trace-backends=nop \
	--enable-coroutine-pool --disable-stack-protector \
	--extra-cflags="-fzero-call-used-regs=skip -fcf-protection=none"
ninja -j"$JOBS" qemu-system-i386 qemu-system-x86_64
cp qemu-system-i386 qemu-system-x86_64 /out/
