# Fails if ARCHIVE needs a symbol that reaches outside the process.
execute_process(COMMAND ${NM} --undefined-only ${ARCHIVE} OUTPUT_VARIABLE symbols ERROR_QUIET)
set(impure "curl_[a-z_]+|ev_[a-z_]+|MHD_[a-z_]+|time|clock_gettime|gettimeofday|localtime(_r)?"
    "|tzset|f?open(at)?(64)?|read|write|socket|getenv|rand(om)?|getrandom|u?sleep")
string(JOIN "" impure ${impure})
if(symbols MATCHES " U (${impure})\n")
    file(REMOVE ${ARCHIVE})
    message(FATAL_ERROR "${ARCHIVE} must stay pure, but calls ${CMAKE_MATCH_1}")
endif()
