#!/bin/sh
# Runs in the build root, in the kernel's tree, with /in/config, an empty /out, ARCH and CROSS_COMPILE.
# A second argument names the variant, which `uname -v` then shows.
set -eu
export KBUILD_BUILD_USER=bufferlab KBUILD_BUILD_HOST=bufferlab KBUILD_BUILD_VERSION="${2:-1}"
export KBUILD_BUILD_TIMESTAMP='Wed Jan  9 00:00:00 UTC 2002'

case $1 in
configure)
	make KCONFIG_ALLCONFIG=/in/config allnoconfig
	;;
try-counters) # Every file that has a hook, so that a misfit shows before the long build.
	objects=$(grep -rl --include='*.c' bufferlab block drivers/scsi fs mm | sed 's/c$/o/')
	grep -q '^CONFIG_TRANSPARENT_HUGEPAGE=y' .config || objects=$(echo "$objects" | grep -v huge_)
	grep -q '^CONFIG_MIGRATION=y' .config || objects=$(echo "$objects" | grep -v migrate)
	# shellcheck disable=SC2046
	make -j"$JOBS" $(echo "$objects" | grep -vx fs/bufferlab.o)
	;;
compile)
	if grep -q '^CONFIG_MODULES=y' .config && [ -f fs/bufferlab.c ]; then
		make -j"$JOBS" bzImage modules
		"${CROSS_COMPILE}strip" --strip-debug -o /out/module fs/bufferlab.ko
	else
		make -j"$JOBS" bzImage
		: >/out/module
	fi
	cp arch/x86/boot/bzImage vmlinux /out/
	;;
esac
