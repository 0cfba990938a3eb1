# shellcheck shell=sh
# Serves PostgreSQL 7.4, and 15 and later.
for folder in /usr/lib/postgresql/bin /usr/lib/postgresql/*/bin; do
	[ ! -x "$folder/postgres" ] || PATH=$folder:$PATH
done
export PATH PGHOST=/tmp PGUSER=postgres PGDATABASE="$LAB_DATABASE" PAGER=cat
POSTGRES=70
# Where a load compiles the locales that its dump needs.
export LOCPATH="$LOG_DIR/locales"
LOCALE=C
# 7.4 has no other name for the server, and 17 only the other.
SERVER=$(command -v postmaster || echo postgres)
SPARE_AFTER_A_LOAD=7

is_running() {
	[ -f "$DATA_DIR/postmaster.pid" ] && kill -0 "$(head -n 1 "$DATA_DIR/postmaster.pid")" 2>/dev/null
}

engine_provision() {
	"$SERVER" --version
}

engine_defaults() {
	[ -f /opt/bufferlab/repeatable.so ] || return 0 # 7.4
	for sample in /usr/share/postgresql/*/*.conf.sample /usr/lib/postgresql/*/share/*.conf.sample; do
		[ "${sample##*/}" != postgresql.conf.sample ] ||
			sed -nE "s/^#([a-z_0-9]+) = ('([^']*)'|([^[:space:]#]*)).*/\1\t\3\4/p" "$sample"
	done
	case $(initdb --help) in
	*--no-data-checksums*) printf 'data_checksums\ton\n' ;;
	*) printf 'data_checksums\toff\n' ;;
	esac
}

prepare_files() {
	chown -R $POSTGRES:$POSTGRES "$DATA_DIR" "$LOG_DIR"
	rm -f "$DATA_DIR"/pg_stat/* # The counts of the load, or of the last start.
	# Version 15 counts a new page as a read, so the counters subtract what these files grow by.
	(cd "$DATA_DIR" && stat -c '%n %s' base/*/?????*) >/tmp/bufferlab/sizes 2>/dev/null || true
	# In 8 kB pages: 7.4 knows no units.
	echo "shared_buffers = $((CACHE_MB * 128))" |
		cat - /tmp/bufferlab/options >"$DATA_DIR/postgresql.conf"
}

engine_start() {
	! is_running || fail "the database is already up; stop it first"
	prepare_files
	/opt/bufferlab/as-user -d $POSTGRES "$SERVER" -D "$DATA_DIR" -k /tmp \
		</dev/null >"$SERVER_LOG" 2>&1 &
	server=$!
	await $server test -S "/tmp/.s.PGSQL.${PGPORT:-5432}"
	await $server psql -X -d template1 -c 'SELECT 1'
}

engine_stop() {
	is_running || fail "the database is not up"
	kill -INT "$(head -n 1 "$DATA_DIR/postmaster.pid")"
	while is_running; do sleep 0.1; done
}

# The arguments, if any, are what to run initdb with.
make_files() {
	mkdir -p "$DATA_DIR" "$LOG_DIR"
	chown $POSTGRES:$POSTGRES "$DATA_DIR"
	case ${CHECKSUMS:-}/$(initdb --help) in
	on/*) sums=--data-checksums ;;
	off/*--no-data-checksums*) sums=--no-data-checksums ;;
	*) sums= ;;
	esac
	"$@" /opt/bufferlab/as-user $POSTGRES initdb -D "$DATA_DIR" -U postgres --locale="$LOCALE" $sums \
		${ENCODING:+--encoding="$ENCODING"} >"$SERVER_LOG" 2>&1 || fail "the database could not be created"
	echo 'local all all trust' >"$DATA_DIR/pg_hba.conf"
	for log in pg_wal pg_xlog; do
		[ -d "$DATA_DIR/$log" ] || continue
		mv "$DATA_DIR/$log" "$LOG_DIR/"
		ln -s "$LOG_DIR/$log" "$DATA_DIR/$log"
	done
}

engine_create() {
	if [ "${how:-}" = restore ]; then # A dump that names no locale gets the commonest.
		LOCALE=en_US.UTF-8
		mkdir -p "$LOCPATH"
		localedef -i en_US -f UTF-8 "$LOCPATH/$LOCALE" || fail "the locale could not be compiled"
		chown -R $POSTGRES:$POSTGRES "$LOCPATH"
	fi
	make_files
	engine_start
	psql -X -q -d template1 -c "CREATE DATABASE $LAB_DATABASE TEMPLATE template0"
}

engine_load_rows() {
	psql -X -q -c "COPY $1 FROM '$2' WITH DELIMITER '|'"
}

# Runs the SQL on stdin in that database, with no server: so nothing writes in the background.
alone() {
	repeatably /opt/bufferlab/as-user $POSTGRES postgres --single -D "$DATA_DIR" \
		-c exit_on_error=on "$1" >/dev/null 2>"$SERVER_LOG" || fail "the rows could not be loaded"
}

load_script() {
	cat "$1/tables.sql"
	for table in customer $TABLES_BUT_CUSTOMER; do
		echo "COPY $table FROM '$1/$table.rows' WITH DELIMITER '|';"
		echo 'CHECKPOINT;' # Nothing else would keep the log short.
	done
	cat "$1/keys.sql"
	number=100
	while read -r query; do
		number=$((number + 1))
		echo "COPY (${query%;}) TO '/tmp/summary.$number';"
	done <"$1/summary.sql"
}

engine_load() {
	if [ ! -f /opt/bufferlab/repeatable.so ]; then # 7.4
		load_through_server "$1"
		return
	fi
	make_files repeatably
	prepare_files
	echo 'CREATE DATABASE lab TEMPLATE template0;' | alone template1
	load_script "$1" | alone lab
	# The log's records and these caches hold stray bytes of the server's memory.
	repeatably /opt/bufferlab/as-user $POSTGRES pg_resetwal "$DATA_DIR" >"$SERVER_LOG" 2>&1 ||
		fail "the log could not be emptied"
	echo "COPY ($(spare_logs_query $SPARE_AFTER_A_LOAD)) TO '/tmp/spare-logs';" | alone template1
	add_spare_logs </tmp/spare-logs
	rm -f "$DATA_DIR"/pg_stat/* "$DATA_DIR"/global/pg_internal.init "$DATA_DIR"/base/*/pg_internal.init
	echo summary
	cat /tmp/summary.*
	echo end
}

engine_sql() {
	# A person at the prompt goes on after an error. A script must not pass.
	[ -t 0 ] || set -- -v ON_ERROR_STOP=1 "$@"
	# -e is how MariaDB's client spells -c.
	for word; do
		shift
		[ "$word" != -e ] || word=-c
		set -- "$@" "$word"
	done
	psql "$@"
}

engine_batch() {
	psql -X -q -A -t -F "$(printf '\t')" -v ON_ERROR_STOP=1 -v VERBOSITY=verbose -v ECHO=errors -f -
}

engine_restore() {
	psql -X -q -o /dev/null -v VERBOSITY=verbose -v ECHO=errors -v ON_ERROR_ROLLBACK=on \
		-f "$1" </dev/null || true
}

spare_logs_query() {
	echo "SELECT pg_walfile_name(pg_current_wal_insert_lsn() + n * 16777216.0)" \
		"FROM generate_series(1, $1) n"
}

# A server that has run for a while reuses its log's files. Without spare ones, a window would
# pay for making them, and its speed would depend on how much the load had logged.
# Their names, which that query gives, are on stdin. Any arguments are for dd.
add_spare_logs() {
	while read -r name; do
		[ ! -f "$LOG_DIR/pg_wal/$name" ] || continue
		dd if=/dev/zero of="$LOG_DIR/spare" bs=1M count=16 "$@" 2>/dev/null
		chown $POSTGRES:$POSTGRES "$LOG_DIR/spare"
		ln "$LOG_DIR/spare" "$LOG_DIR/pg_wal/$name" 2>/dev/null || true # It has just made it.
		rm "$LOG_DIR/spare"
	done
}

engine_survey() {
	in_each_database "$(cat /tmp/bufferlab/room.sql)"
	# Pages that came in frozen are read too, so that their free space is on record. Empty
	# ones stay, since a capture adds those that the server had.
	vacuumdb --all --freeze --disable-page-skipping --no-truncate --analyze --quiet --jobs 2
	psql -X -A -t -d template1 -c "$(spare_logs_query $SPARE_AFTER_A_LOAD)" | add_spare_logs
	in_each_database "SELECT 'table', current_database(),
		translate(relid::regclass::text, chr(9) || chr(10) || chr(13), '   '),
		pg_total_relation_size(relid), '' FROM pg_stat_user_tables"
}

in_each_database() {
	psql -X -A -t -d template1 -c 'SELECT datname FROM pg_database WHERE datallowconn' |
		while IFS= read -r PGDATABASE; do
			printf '%s\n' "$1" | engine_batch
		done
}

engine_enter() {
	PGDATABASE=$1
}

# Takes back the search path that the host's filter lent to the dump's functions.
engine_finish() {
	in_each_database "SELECT format('ALTER FUNCTION %s RESET search_path RESET bufferlab.lent',
		oid::regprocedure) FROM pg_proc WHERE 'bufferlab.lent=on' = ANY (proconfig) \\gexec"
}

engine_client() {
	program=$1
	shift
	case $program in
	psql) psql "$@" ;;
	pgbench) LD_PRELOAD=${BUFFERLAB_STEP:+/opt/bufferlab/pgbench.so} pgbench "$@" ;;
	spare-logs)
		# Direct, or their zeros would push the data out of the kernel's cache.
		spare_logs_query "$1" | engine_batch | add_spare_logs oflag=direct
		sync "$LOG_DIR"/pg_wal/0*
		;;
	sysbench)
		sysbench --db-driver=pgsql --pgsql-host=$PGHOST --pgsql-user=$PGUSER \
			--pgsql-db="$LAB_DATABASE" "$@"
		;;
	*) fail "$program is not one of PostgreSQL's programs; this guest needs --engine mariadb" ;;
	esac
}
