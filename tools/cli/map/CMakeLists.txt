# Each shared library slows the start of a short map. libcsv is LGPL and stays one.
find_library(TF_CSV_LIBRARY csv REQUIRED)
find_library(TF_XXHASH_LIBRARY NAMES libxxhash.a xxhash REQUIRED)
find_library(TF_SQLITE_LIBRARY NAMES libsqlite3.a sqlite3 REQUIRED)
target_link_libraries(tf_cli PUBLIC ${TF_CSV_LIBRARY} ${TF_XXHASH_LIBRARY} ${TF_SQLITE_LIBRARY} m)
