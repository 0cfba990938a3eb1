#!/bin/sh
# Runs in /objects, which is kept between builds, with the tree at /source and an empty /out.
set -eu
if [ ! -f GNUmakefile ]; then
	sh /source/configure --build="$(gcc -dumpmachine)" \
		--prefix=/usr/lib/postgresql/compiled --enable-depend --without-readline \
		--with-icu --with-lz4 --with-zstd --with-libxml --with-ssl=openssl --with-uuid=e2fs \
		--with-system-tzdata=/usr/share/zoneinfo CFLAGS=-O2
fi
# A release has these ready-made. If an edit outdates only some, make looks for all in one place.
(cd /source/src/backend/utils && rm -f errcodes.h fmgr-stamp fmgroids.h fmgrprotos.h fmgrtab.c)
make --silent -j"$JOBS" world-bin
make --silent -j"$JOBS" install-world-bin DESTDIR=/out
cd /out/usr/lib/postgresql/compiled
rm -r include lib/*.a lib/pgxs
