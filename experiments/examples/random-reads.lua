-- In each megabyte of a file: one page, one far from it, four from the first, and the next one.
local ffi = require("ffi")
ffi.cdef("int open(const char *, int); long pread(int, void *, long, long);")
local PAGE = 4096
local file, buffer = ffi.C.open("/data2/file", 0), ffi.new("char[?]", 4 * PAGE)
for megabyte = 0, 63 do
   for _, read in ipairs({{0xa, 1}, {0x20, 1}, {0xa, 4}, {0xe, 1}}) do
      local bytes = read[2] * PAGE
      assert(ffi.C.pread(file, buffer, bytes, (megabyte * 256 + read[1]) * PAGE) == bytes)
   end
end
function event() end
