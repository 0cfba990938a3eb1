# shellcheck shell=sh
# What `counters` and `db run` share.

# Hits and misses of the database's cache; nothing if it is not running.
database_totals() {
	[ -f /tmp/bufferlab/counters.sql ] || return 0
	# shellcheck source=/dev/null
	. /tmp/bufferlab/counter-rows
	in-engine /opt/bufferlab/engine batch </tmp/bufferlab/counters.sql 2>/dev/null |
		awk -F'\t' -v logical="$LOGICAL" -v physical="$PHYSICAL" '
			{ sub(/ +$/, "", $1) }
			index(logical, "|" $1 "|") { asked += $2 }
			index(physical, "|" $1 "|") { missed += $2 }
			END { if (NR) printf "%.0f %.0f\n", asked - missed, missed }'
}

# getblk's hits and misses, the page cache's, pages swapped in and out, the data disks' reads,
# and the database's hits and misses. A number that is not kept is "-".
totals() {
	database=$(database_totals)
	set -- - - - -
	if [ -e /proc/bufferlab ]; then # A user's own kernel may lack it.
		set -- 0 0 0 0
		while read -r _ a b c d _; do
			set -- $(($1 + ${a#*=})) $(($2 + ${b#*=})) $(($3 + ${c#*=})) $(($4 + ${d#*=}))
		done </proc/bufferlab
	fi
	statistics=/proc/vmstat
	[ -f $statistics ] || statistics=/proc/stat
	while read -r name first second _; do
		case $name in
		pswpin | pswpout) set -- "$@" "$first" ;;
		swap) set -- "$@" "$first" "$second" ;;
		esac
	done <$statistics
	reads=$(awk '$3 ~ /^sd[de]$/ { sum += $4 } END { print sum }' /proc/diskstats 2>/dev/null)
	echo "$@" "${reads:--}" "${database:-- -}"
}

# changes BEFORE NOW: of two such lines.
changes() {
	now=$2
	for earlier in $1; do
		later=${now%% *} now=${now#* }
		if [ "$earlier" = - ] || [ "$later" = - ]; then
			echo -
		else
			echo $((later - earlier))
		fi
	done
}
