# Writes the manual page OUTPUT, with the options that PROGRAM's own help lists.
execute_process(COMMAND ${PROGRAM} -help OUTPUT_VARIABLE help COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCH "(\n  -[^\n]*)+" OPTIONS "${help}")
string(REGEX REPLACE "\n  (-[^ ]+( [^ ]+)?) +" "\n.TP\n.B \\1\n" OPTIONS "${OPTIONS}")
string(REGEX REPLACE "([ \n])-" "\\1\\\\-" OPTIONS "${OPTIONS}")
string(STRIP "${OPTIONS}" OPTIONS)
configure_file(${CMAKE_CURRENT_LIST_DIR}/lehmer.1.in ${OUTPUT} @ONLY)
file(TOUCH ${OUTPUT})
