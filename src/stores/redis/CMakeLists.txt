find_library(HIREDIS hiredis REQUIRED)
leafd_library(PUBLIC leafd_schemes PRIVATE ${HIREDIS})
leafd_embed(lua/history.lua lua/lock.lua lua/serial.lua lua/tags.lua)
