-- Runs the sysbench test that LAB_TEST names in the lab's steps, and notes each transaction.
-- Sysbench itself keeps only a histogram, and counts a statement that changed no row together with
-- BEGIN and COMMIT. workload/replayer/step.h describes these functions.
local ffi, debug = require("ffi"), require("debug")  -- Sysbench has a global of that name.
ffi.cdef([[
void step_join(void);
void step_end(int);
const char *step_publishing(void);
int step_begin(int);
double step_next(double);
void step_sleep_until(double);
double step_start(double);
void step_note(double, int, int, int, int, const char *);
double step_statement_begins(void);
void step_note_statement(double, int, int, int);
/* The start of sysbench's own struct db_conn. It hands out no result of a write. */
typedef struct { int error, number; void *texts[2], *driver, *ptr; int counter, rows; } whole_connection;
]])

local C, steps, test = ffi.C, ffi.load("/opt/bufferlab/step.so"), os.getenv("LAB_TEST")
local numbered, queries, prepared, connections, failed_at, code = {}, 0, {}, {}, 0, ""
local CONTROL = {BEGIN = true, START = true, COMMIT = true, END = true, ROLLBACK = true, ABORT = true}

-- Gives 0 for a statement that only begins or ends a transaction, and 1 for any other.
local function queries_in(sql)
   local at = sql:find("%S") or 1
   while true do
      local _, last = sql:find("^/%*.-%*/%s*", at)
      if not last then
         _, last = sql:find("^%-%-[^\n]*%s*", at)
      end
      if not last then
         break
      end
      at = last + 1
   end
   if not CONTROL[sql:match("^%a*", at):upper()] then
      return 1
   end
   local rest = sql:sub(at):upper()
   return (rest:find("^ROLLBACK[%s%a]*%sTO%s") or rest:find(";%s*%a")) and 1 or 0
end

-- The host finds each statement's text in this file, by its number.
local TEXTS, NUMBERS_MAX = "/tmp/bufferlab/statements", 1000
local numbers, known = {}, 0

local function number_of(sql)
   local shape = sql:gsub("'[^']*'", ""):gsub("%f[%w_]%d+", "")
   if not numbers[shape] and known < NUMBERS_MAX then
      known = known + 1
      numbers[shape] = sysbench.tid * NUMBERS_MAX + known
      local file = io.open(TEXTS, "a")
      file:write(numbers[shape], " ", (sql:sub(1, 2000):gsub("\n", "\30")), "\n")
      file:close()
   end
   return numbers[shape] or 0
end

local function timed(connection, number, run, ...)
   local began = steps.step_statement_begins()
   local result = run(...)
   if began > 0 then
      local whole = connection and ffi.cast("whole_connection *", connection)
      steps.step_note_statement(began, number, 1, not whole and 0 or whole.error ~= 0 and -1 or whole.rows)
   end
   return result
end

local function address(statement)
   return tonumber(ffi.cast("uintptr_t", statement))
end

-- Sysbench's connections and statements call these through ffi.C.
local ours = setmetatable({}, {
   __index = function(known, name)
      known[name] = C[name]
      return C[name]
   end,
})
ffi.C = ours

-- Notes the code of a statement's error, and the line of the test that ran it.
local function checked(connection, result)
   if result == nil and connection.error ~= sysbench.sql.error.NONE then
      local has_a_state = connection.sql_errno == 0 and connection.sql_state ~= nil
      code = has_a_state and ffi.string(connection.sql_state) or tostring(connection.sql_errno)
      local level, frame = 1, debug.getinfo(1, "Sl")
      while frame and frame.source ~= "@" .. test do
         level, frame = level + 1, debug.getinfo(level + 1, "Sl")
      end
      failed_at = frame and frame.currentline or -1
   end
   return result
end

function ours.db_connection_create(driver)
   local connection = C.db_connection_create(driver)
   if connection ~= nil then
      connections[address(connection)] = ffi.cast("sql_connection *", connection)
   end
   return connection
end

function ours.db_connection_close(connection)
   connections[address(connection)] = nil
   return C.db_connection_close(connection)
end

function ours.db_connection_free(connection)
   connections[address(connection)] = nil
   C.db_connection_free(connection)
end

function ours.db_query(connection, sql, length)
   queries = queries + queries_in(sql)
   return checked(connection, timed(connection, number_of(sql), C.db_query, connection, sql, length))
end

function ours.db_prepare(connection, sql, length)
   local statement = C.db_prepare(connection, sql, length)
   prepared[address(statement)], numbered[address(statement)] = queries_in(sql), number_of(sql)
   return statement
end

function ours.db_execute(statement)
   queries = queries + prepared[address(statement)]
   local connection = statement.connection
   return checked(connection, timed(connection, numbered[address(statement)], C.db_execute, statement))
end

function ours.db_bulk_insert_done(connection)
   queries = queries + 1
   return C.db_bulk_insert_done(connection)
end

-- A test that was written for sysbench 0.5 calls these instead.
local its_query, its_prepare, its_execute = db_query, db_prepare, db_execute
local has_its_connection = false

function db_query(sql)
   queries, has_its_connection = queries + queries_in(sql), true
   return timed(nil, number_of(sql), its_query, sql)
end

function db_prepare(sql)
   local statement = its_prepare(sql)
   prepared[statement], numbered[statement] = queries_in(sql), number_of(sql)
   return statement
end

function db_execute(statement)
   queries, has_its_connection = queries + prepared[statement], true
   return timed(nil, numbered[statement], its_execute, statement)
end

-- The Pareto law puts 80% of the draws on 20% of the keys, but also a fifth on the very first one,
-- for whose lock every client would wait. So the hottest hundredth share their draws evenly.
if os.getenv("LAB_KEYS") == "skewed" then
   function ours.sb_rand_default(first, last)
      local key = C.sb_rand_pareto(first, last)
      local hottest = first + math.ceil((last - first + 1) / 100) - 1
      return key <= hottest and C.sb_rand_uniform(first, hottest) or key
   end
end

sysbench.cmdline.script_path = test
dofile(test)

-- Sysbench turns each option's default into text, and keeps only a pointer to that. If Lua collects
-- the text first, the option gets a stray value, such as 0 updates for each transaction.
sysbench.cmdline.defaults_as_text = {}
for name, option in pairs(sysbench.cmdline.options or {}) do
   local default = type(option) == "table" and option[2]
   sysbench.cmdline.defaults_as_text[name] =
      type(default) == "table" and table.concat(default, ",") or tostring(default)
end

local its_event, began, tries, is_over = event, 0, 0, false
local TRIES_MAX = 100

local function await_next_step()
   steps.step_end(1)
   local sql = ffi.string(steps.step_publishing())
   for _, connection in pairs(sql ~= "" and connections or {}) do
      C.db_query(connection, sql, #sql)
   end
   if sql ~= "" and has_its_connection then
      its_query(sql)
   end
   is_over = steps.step_begin(1) == 0
end

function ours.sb_more_events()
   began, tries = steps.step_next(-1), 0
   while began == 0 and not is_over do
      await_next_step()
      began = steps.step_next(-1)
   end
   steps.step_sleep_until(began)
   began = steps.step_start(began)
   return not is_over
end

local function note()
   steps.step_note(began, 0, queries, tries - 1, failed_at, code)
end

-- After a deadlock, and on PostgreSQL a duplicate key, sysbench calls this again for the same
-- transaction. One in which the test itself caught an error has failed too.
function event(...)
   tries, queries, failed_at = tries + 1, 0, 0
   local is_sound, said = pcall(its_event, ...)
   local may_retry = type(said) == "table" and said.errcode == sysbench.error.RESTART_EVENT
   if is_sound and not said then
      note()
   elseif may_retry and tries < TRIES_MAX then
      error(said)
   else
      if failed_at ~= 0 then
         note()
      end
      said = may_retry and "a transaction failed " .. TRIES_MAX .. " times in a row" or said
      io.stderr:write(is_sound and "the test ended before its window did" or tostring(said), "\n")
      os.exit(1)
   end
end

steps.step_join()
