# shellcheck shell=sh
CONFIG=/tmp/bufferlab/mariadb.cnf
SOCKET=/tmp/mariadb.sock
PID_FILE=/tmp/mariadb.pid

write_config() {
	cat - /tmp/bufferlab/options >$CONFIG <<END
[mariadbd]
user = root
datadir = $DATA_DIR
socket = $SOCKET
pid_file = $PID_FILE
tmpdir = /scratch
innodb_log_group_home_dir = $LOG_DIR
aria_log_dir_path = $LOG_DIR
$CACHE_VARIABLE = ${CACHE_MB}M
END
}

client() {
	mariadb --no-defaults --socket=$SOCKET --user=root "$@"
}

is_running() {
	[ -f $PID_FILE ] && kill -0 "$(cat $PID_FILE)" 2>/dev/null
}

engine_provision() {
	mariadbd --version
}

engine_defaults() {
	mariadbd --no-defaults --user=root --help --verbose 2>/dev/null | sed -nE '/^-{20}/,/^$/ {
		:name
		s/^([a-z0-9_]+)-/\1_/
		t name
		s/^([a-z0-9_]+) +(\(No default value\))?/\1\t/p
	}'
}

engine_start() {
	! is_running || fail "the database is already up; stop it first"
	write_config
	/opt/bufferlab/as-user -d 0 mariadbd --defaults-file=$CONFIG </dev/null >"$SERVER_LOG" 2>&1 &
	await $! test -S $SOCKET
	client --execute 'DO 0'
}

engine_stop() {
	is_running || fail "the database is not up"
	kill "$(cat $PID_FILE)"
	while is_running; do sleep 0.1; done
}

# The arguments, if any, are what to run the installer with.
make_files() {
	mkdir -p "$DATA_DIR" "$LOG_DIR"
	write_config
	"$@" mariadb-install-db --defaults-file=$CONFIG --basedir=/usr --force --skip-test-db \
		--auth-root-authentication-method=normal >"$SERVER_LOG" 2>&1 ||
		fail "the database could not be created"
}

engine_create() {
	make_files
	engine_start
	client --execute "CREATE DATABASE $LAB_DATABASE"
}

load_script() {
	echo 'CREATE DATABASE lab;'
	echo 'USE lab;'
	cat "$1/tables.sql"
	# With both checks off, InnoDB builds an empty table's pages in bulk, and logs no undo.
	echo 'SET foreign_key_checks = 0, unique_checks = 0;'
	for table in customer $TABLES_BUT_CUSTOMER; do
		echo "LOAD DATA INFILE '$1/$table.rows' INTO TABLE $table FIELDS TERMINATED BY '|';"
	done
	cat "$1/keys.sql"
	number=100
	while read -r query; do
		number=$((number + 1))
		echo "${query%;} INTO OUTFILE '/tmp/summary.$number';"
	done <"$1/summary.sql"
}

# The server reads the script itself: when a client speaks is up to the host.
engine_load() {
	make_files repeatably
	# Aria numbers transactions by their addresses. After a clean stop it can begin a new log.
	rm "$LOG_DIR"/aria_log.0*
	load_script "$1" >/tmp/load.sql
	repeatably mariadbd --defaults-file=$CONFIG --bootstrap </tmp/load.sql >"$SERVER_LOG" 2>&1 ||
		fail "the rows could not be loaded"
	# Only a usual start and stop make the last files, and have 11.8 trim its tablespace.
	echo 'SHUTDOWN;' >/tmp/stop.sql
	repeatably mariadbd --defaults-file=$CONFIG --skip-ssl --init-file=/tmp/stop.sql \
		</dev/null >"$SERVER_LOG" 2>&1 || fail "the loaded database did not start"
	echo summary
	cat /tmp/summary.*
	echo end
}

engine_sql() {
	client --database="$LAB_DATABASE" "$@"
}

engine_batch() {
	client --batch --raw --skip-column-names --default-character-set=utf8mb4 \
		--database="$LAB_DATABASE"
}

engine_restore() {
	engine_sql --force --default-character-set=utf8mb4 --max-allowed-packet=1G <"$1" >/dev/null || true
}

engine_survey() {
	mariadb-check --no-defaults --socket=$SOCKET --user=root --analyze --all-databases >/dev/null
	client --batch --skip-column-names --default-character-set=utf8mb4 --execute "
		SELECT 'table', table_schema, table_name, data_length + index_length,
			IF(engine = 'InnoDB', '', engine)
		FROM information_schema.TABLES WHERE table_type IN ('BASE TABLE', 'SYSTEM VERSIONED')
		AND table_schema NOT IN ('mysql', 'sys', 'performance_schema') ORDER BY BINARY table_schema"
}

engine_enter() {
	LAB_DATABASE=$1
}

# Routines that came as rows of this table still name their definers.
engine_finish() {
	client --execute "UPDATE mysql.proc SET definer = 'root@localhost' WHERE db NOT IN ('mysql', 'sys')"
}

engine_client() {
	program=$1
	shift
	case $program in
	mariadb) engine_sql "$@" ;;
	sysbench)
		sysbench --db-driver=mysql --mysql-socket=$SOCKET --mysql-user=root \
			--mysql-db="$LAB_DATABASE" "$@"
		;;
	*) fail "$program is not one of MariaDB's programs; this guest needs --engine postgres" ;;
	esac
}
