# shellcheck shell=sh
# Oracle XE 10.2.0.1. Provisioning has Oracle's own script make a first database on the engine
# disk. Each dataset starts from a copy of its files, since the engine disk keeps no later write.
XE=/usr/lib/oracle/xe
export ORACLE_HOME=$XE/app/oracle/product/10.2.0/server ORACLE_SID=XE
export PATH="$ORACLE_HOME/bin:$PATH" LD_LIBRARY_PATH=$ORACLE_HOME/lib SHELL=/bin/sh
export NLS_LANG=AMERICAN_AMERICA.US7ASCII DISABLE_HUGETLBFS=1
ORACLE=71 # The user oracle and the group dba; driver.c has it too.
FIRST_FILES=$XE/first-datafiles
TRACES=/tmp/oracle
PFILE=/tmp/bufferlab/initXE.ora
ERRORS='^(ORA|SP2|LRM)-[0-9]'

as_oracle() {
	/opt/bufferlab/as-user $ORACLE "$@"
}

# run_sqlplus LOGIN: runs stdin, and prints bare rows with "|" between padded fields.
run_sqlplus() {
	{
		echo 'WHENEVER SQLERROR EXIT FAILURE'
		echo 'SET PAGESIZE 0 LINESIZE 32767 NUMWIDTH 30 FEEDBACK OFF TAB OFF TRIMOUT ON DEFINE OFF'
		echo "SET COLSEP '|'"
		cat
		printf '\nEXIT\n'
	} | /opt/bufferlab/as-user -d $ORACLE sqlplus -S -L "$1"
}

# as_dba WHAT: SQL*Plus can exit with 0 after an error of its own, so its output is read too.
as_dba() {
	if run_sqlplus '/ as sysdba' >"$SERVER_LOG" 2>&1 && ! grep -Eq "$ERRORS" "$SERVER_LOG"; then
		return
	fi
	cat $XE/app/oracle/admin/XE/bdump/alert_XE.log $TRACES/alert_XE.log 2>/dev/null | tail -n 4 >&2
	fail "Oracle could not $1"
}

has_process() {
	grep -Eqs "^($1)" /proc/[0-9]*/cmdline
}

prepare_boot() {
	mkdir -p /tmp/bufferlab $TRACES
	chown $ORACLE:$ORACLE $TRACES
	# The server looks up its host name, and opens sockets on that address.
	ifconfig lo 127.0.0.1 up
	# It asks for huge pages first. It does without if there are none, but not if it is refused.
	[ ! -f /proc/sys/vm/hugetlb_shm_group ] || echo $ORACLE >/proc/sys/vm/hugetlb_shm_group
}

# What the package's own scripts would do, but for menus and boot scripts. They need su and PAM.
install_software() {
	echo "oracle:x:$ORACLE:$ORACLE:Oracle:$XE:/bin/sh" >>/etc/passwd
	echo "dba:x:$ORACLE:oracle" >>/etc/group
	echo /opt/bufferlab/times.so >/etc/ld.so.preload
	mkdir -p /var/tmp/.oracle $XE/oradata/XE $XE/app/oracle/flash_recovery_area
	chmod 1777 /var/tmp /var/tmp/.oracle
	cd $ORACLE_HOME || exit
	mkdir -p dbs log config/log rdbms/log rdbms/audit network/log network/trace
	[ -e lib/libclntsh.so ] || ln -sf libclntsh.so.10.1 lib/libclntsh.so
	sed -i -e 's/%httpport%/8080/g' -e "s|%ORACLE_HOME%|$ORACLE_HOME|g" config/scripts/*.sql
	# The memory sizes are blanks to fill in. With no listener, shared servers have no use.
	for template in config/scripts/init*.ora; do
		sed -i -r '/^[ *.]*(sga_|pga_|dispatchers|shared_servers|job_queue|disk_asynch)/d' "$template"
		printf '\n%s\n' sga_target=256M pga_aggregate_target=64M job_queue_processes=0 \
			disk_asynch_io=false >>"$template"
	done
	chmod -R a+rx bin
	chown -R $ORACLE:$ORACLE $XE
	for program in oracle sqlplus sqlldr; do
		if LD_TRACE_LOADED_OBJECTS=1 "bin/$program" 2>&1 </dev/null | grep 'not found' >&2; then
			fail "$program lacks a library: add its package to oracle-xe-sarge in images/roots.toml"
		fi
	done
}

engine_provision() {
	prepare_boot
	install_software
	echo 1073741824 >/proc/sys/kernel/shmmax
	echo 250 32000 100 128 >/proc/sys/kernel/sem
	# This is what `/etc/init.d/oracle-xe configure` runs, there with its output thrown away.
	# It carries on after errors, so the test is whether the database then opens.
	as_oracle bash $ORACLE_HOME/config/scripts/XE.sh </dev/null >$TRACES/XE.log 2>&1 || true
	echo 'SHUTDOWN IMMEDIATE' | run_sqlplus '/ as sysdba' >$TRACES/shutdown.log 2>&1 || true
	(
		as_dba "open the database that its XE.sh should have made" <<END
STARTUP FORCE PFILE=$ORACLE_HOME/config/scripts/init.ora
SELECT 'file ' || name FROM v\$datafile;
SELECT banner FROM v\$version WHERE banner LIKE 'Oracle%';
END
	) || {
		echo "The first errors of XE.sh, or else its last words:" >&2
		{ grep -Eh "$ERRORS" $TRACES/XE.log config/log/* || tail -n 6 $TRACES/XE.log; } | head -n 6 >&2
		exit 1
	}
	sed -n 's/^file //p' "$SERVER_LOG" >$FIRST_FILES
	[ -s $FIRST_FILES ] || fail "Oracle listed no data file"
	banner=$(grep '^Oracle' "$SERVER_LOG") || fail "Oracle gave no version"
	engine_stop
	echo "$banner"
}

prepare_instance() {
	! has_process xe_pmon_XE || fail "the database is already up; stop it first"
	prepare_boot
	# The control file is written every three seconds, so it stays off the counted disks.
	cat - /tmp/bufferlab/options >$PFILE <<END
db_name = XE
compatible = '10.2.0.1.0'
control_files = '$LOG_DIR/control.dbf'
undo_management = AUTO
undo_tablespace = UNDO
remote_login_passwordfile = NONE
audit_file_dest = '$TRACES'
background_dump_dest = '$TRACES'
core_dump_dest = '$TRACES'
user_dump_dest = '$TRACES'
db_cache_size = ${CACHE_MB}M
END
}

engine_start() {
	prepare_instance
	as_dba start <<END
STARTUP PFILE=$PFILE
END
}

engine_stop() {
	has_process xe_pmon_XE || fail "the database is not up"
	as_dba stop <<END
SHUTDOWN IMMEDIATE
END
	# A disk cannot be made read-only until the last process has let go of its files.
	for _ in $(seq 30); do
		has_process 'xe_[a-z0-9]+_XE|oracleXE' || break
		sleep 1
	done
}

engine_create() {
	prepare_instance
	mkdir -p "$DATA_DIR" "$LOG_DIR"
	copies=
	while read -r file; do
		cp "$file" "$DATA_DIR/"
		copies="$copies${copies:+, }'$DATA_DIR/${file##*/}'"
	done <$FIRST_FILES
	chown -R $ORACLE:$ORACLE "$DATA_DIR" "$LOG_DIR"
	# A new control file gives the copies their new names. They were closed cleanly, so they
	# open with new logs and no recovery.
	as_dba "create the database" <<END
STARTUP NOMOUNT PFILE=$PFILE
CREATE CONTROLFILE REUSE DATABASE "XE" RESETLOGS NOARCHIVELOG
  LOGFILE GROUP 1 '$LOG_DIR/redo1.log' SIZE 100M, GROUP 2 '$LOG_DIR/redo2.log' SIZE 100M
  DATAFILE $copies;
ALTER DATABASE OPEN RESETLOGS;
ALTER TABLESPACE temp ADD TEMPFILE '$LOG_DIR/temp.dbf' SIZE 32M AUTOEXTEND ON NEXT 32M;
CREATE TABLESPACE lab DATAFILE '$DATA_DIR/lab.dbf' SIZE 32M AUTOEXTEND ON NEXT 32M
  EXTENT MANAGEMENT LOCAL SEGMENT SPACE MANAGEMENT AUTO;
CREATE USER lab IDENTIFIED BY lab DEFAULT TABLESPACE lab TEMPORARY TABLESPACE temp;
GRANT CREATE SESSION, CREATE TABLE, UNLIMITED TABLESPACE, SELECT ANY DICTIONARY TO lab;
END
	stop_housekeeping
}

# In 10.2, job_queue_processes=0 does not stop the Scheduler. At night and at weekends its jobs
# would scan tables into the counters, and replace our statistics. The hourly workload snapshot
# reads less, and XE does not promise its package, so that part may fail.
stop_housekeeping() {
	as_dba "turn off its scheduled jobs" <<SQL
BEGIN
  FOR each_job IN (SELECT owner, job_name FROM dba_scheduler_jobs WHERE enabled = 'TRUE') LOOP
    DBMS_SCHEDULER.DISABLE(each_job.owner || '.' || each_job.job_name, force => TRUE);
  END LOOP;
END;
/
BEGIN
  EXECUTE IMMEDIATE 'BEGIN DBMS_WORKLOAD_REPOSITORY.MODIFY_SNAPSHOT_SETTINGS(interval => 0); END;';
EXCEPTION WHEN OTHERS THEN NULL;
END;
/
SQL
}

engine_load_rows() {
	engine_batch >"$TRACES/$1.fields" <<END
SELECT DECODE(column_id, 1, '"', ', "') || column_name || '"'
  || DECODE(data_type, 'DATE', ' DATE "YYYY-MM-DD"')
  FROM user_tab_columns WHERE table_name = UPPER('$1') ORDER BY column_id;
END
	cat >"$TRACES/$1.ctl" <<END
LOAD DATA INFILE '$2'
APPEND INTO TABLE $1 FIELDS TERMINATED BY '|'
($(cat "$TRACES/$1.fields"))
END
	chmod a+r "$2"
	as_oracle sqlldr userid=lab/lab control="$TRACES/$1.ctl" log="$TRACES/$1.log" \
		bad="$TRACES/$1.bad" direct=true errors=0 </dev/null >"$TRACES/$1.out" 2>&1 && return
	grep -Ehs -A 1 'ORA-|SQL\*Loader-|Rejected' "$TRACES/$1.log" | cat "$TRACES/$1.out" - >"$SERVER_LOG"
	fail "sqlldr could not load $1"
}

engine_sql() {
	as_oracle sqlplus -L lab/lab "$@"
}

engine_batch() {
	if output=$(run_sqlplus lab/lab 2>&1) && ! printf '%s\n' "$output" | grep -Eq "$ERRORS"; then
		printf '%s\n' "$output" | tr '|' '\t'
	else
		printf '%s\n' "$output" >&2
		return 1
	fi
}
