#!/bin/sh
# Runs in /objects, which is kept between builds, with the tree at /source and an empty /out.
# Only the server and its installer are built, with InnoDB, MyISAM and Aria. The clients stay Debian's.
set -eu

# CMake chooses the processor by what the kernel calls itself, which is the host's.
as_its_machine() {
	setarch "$(gcc -dumpmachine | cut -d- -f1)" "$@"
}

if [ ! -f build.ninja ]; then
	for plugin in ARCHIVE BLACKHOLE COLUMNSTORE CONNECT FEDERATED FEDERATEDX FEEDBACK MROONGA \
		OQGRAPH PERFSCHEMA ROCKSDB S3 SPHINX SPIDER; do
		set -- "$@" "-DPLUGIN_$plugin=NO"
	done
	as_its_machine cmake /source -G Ninja "$@" -DCMAKE_BUILD_TYPE=Release -DCMAKE_INSTALL_PREFIX=/usr \
		-DCMAKE_C_FLAGS_RELEASE='-O2 -DNDEBUG' -DCMAKE_CXX_FLAGS_RELEASE='-O2 -DNDEBUG' \
		-DINSTALL_SBINDIR=sbin -DINSTALL_MYSQLSHAREDIR=share/mysql \
		-DINSTALL_PLUGINDIR=lib/mysql/plugin -DUPDATE_SUBMODULES=OFF -DWITH_WSREP=OFF -DWITH_UNIT_TESTS=OFF \
		-DWITH_EMBEDDED_SERVER=OFF -DWITH_MARIABACKUP=OFF -DWITH_SYSTEMD=no -DWITH_SSL=system \
		-DWITH_ZLIB=system -DWITH_PCRE=system -DWITH_LIBFMT=system -DMYSQL_MAINTAINER_MODE=NO
fi
ninja -j"$JOBS" mariadbd GenFixPrivs
install -D sql/mariadbd /out/usr/sbin/mariadbd
install -D scripts/mariadb-install-db /out/usr/bin/mariadb-install-db
# A server needs its own version's messages and system tables. 11 looks in the second place.
for share in mysql mariadb; do
	install -D -m 644 sql/share/english/errmsg.sys "/out/usr/share/$share/english/errmsg.sys"
	install -m 644 /source/scripts/*.sql "/out/usr/share/$share/"
	install -m 644 scripts/*.sql "/out/usr/share/$share/"
done
