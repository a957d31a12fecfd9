# Provides nng::nng: version 1.10.1, mended as below and linked statically. Before 1.10, a client
# that is killed can stop a listener or wedge nng_close(), so no older system copy is taken.
set(TF_NNG_ARCHIVE "" CACHE FILEPATH "A local source archive of nng 1.10.1, for offline builds")
option(TF_SYSTEM_NNG "Link the system's nng, 1.10 or later, instead of building it" OFF)

if(TF_SYSTEM_NNG)
    find_package(nng 1.10...<2 CONFIG REQUIRED)
    return()
endif()

find_program(APT_GET apt-get)
if(APT_GET)
    execute_process(COMMAND ${APT_GET} indextargets --format "$(REPO_URI)" "Label: Debian"
                    OUTPUT_VARIABLE debian_mirrors)
    string(REGEX MATCH "(mirror[a-z+]*|https?):/[^\n]+" debian_mirror "${debian_mirrors}")
endif()
if(TF_NNG_ARCHIVE)
    set(nng_source URL ${TF_NNG_ARCHIVE})
elseif(debian_mirror)
    # apt fetches it, since only apt knows its proxy and its lists of mirrors.
    set(nng_archive ${PROJECT_BINARY_DIR}/nng_1.10.1.orig.tar.gz)
    set(nng_sum a05936a64851809ea4b6d4d96d80f2a1b815ef14d6c4f6dd2c8716bd38dd1822)
    if(NOT EXISTS ${nng_archive})
        execute_process(COMMAND /usr/lib/apt/apt-helper -qq -o APT::Sandbox::User=root download-file
                                ${debian_mirror}pool/main/n/nng/nng_1.10.1.orig.tar.gz
                                ${nng_archive}.part SHA256:${nng_sum} COMMAND_ERROR_IS_FATAL ANY)
        file(RENAME ${nng_archive}.part ${nng_archive})
    endif()
    set(nng_source URL ${nng_archive})
else()
    set(nng_source URL https://github.com/nanomsg/nng/archive/refs/tags/v1.10.1.tar.gz)
endif()

include(FetchContent)
FetchContent_Declare(nng ${nng_source} DOWNLOAD_EXTRACT_TIMESTAMP ON)
FetchContent_Populate(nng)

function(mend_nng file before after)
    set(path ${nng_SOURCE_DIR}/src/${file})
    file(READ ${path} source)
    string(FIND "${source}" "${after}" mended_at)
    string(FIND "${source}" "${before}" fault_at)
    if(mended_at GREATER -1)
        return()
    elseif(fault_at EQUAL -1)
        message(FATAL_ERROR "${path} is not that of nng 1.10.1")
    endif()
    string(REPLACE "${before}" "${after}" source "${source}")
    file(WRITE ${path} "${source}")
endfunction()

# nng answers a time-out on a TLS send by aborting the TCP send under it. During the handshake there
# is none, so a peer that stays silent would hold its descriptor for ever. End the connection.
mend_nng(supplemental/tls/tls_common.c "nni_aio_abort(&conn->tcp_send, rv);"
         "/* mended */ tls_tcp_error(conn, rv);")
# It gives one code for a certificate that this end refuses and for a refusal by the peer. With two,
# a client can say whose certificate is at fault.
mend_nng(supplemental/tls/mbedtls/tls.c "tls_errs[] = {\n#"
         "tls_errs[] = {\n\t{ MBEDTLS_ERR_X509_CERT_VERIFY_FAILED, NNG_EPEERAUTH },\n#")
# Mbed TLS 2 prefers its slowest curve for the key exchange. Put the certificates' own curve first.
mend_nng(supplemental/tls/mbedtls/tls.c "auth_mode);\n\n\t// Default: we" [[auth_mode);
#if MBEDTLS_VERSION_MAJOR < 3
	static const mbedtls_ecp_group_id curves[] = { MBEDTLS_ECP_DP_SECP256R1,
		MBEDTLS_ECP_DP_CURVE25519, MBEDTLS_ECP_DP_SECP384R1, MBEDTLS_ECP_DP_SECP521R1,
		MBEDTLS_ECP_DP_NONE };
	mbedtls_ssl_conf_curves(&cfg->cfg_ctx, curves);
#endif
	// Default: we]])
# Every process would seed a generator that Mbed TLS 2 uses only if it is built for that.
mend_nng(supplemental/tls/mbedtls/tls.c "#ifdef MBEDTLS_PSA_CRYPTO_C\n\t"
         "#if defined(MBEDTLS_USE_PSA_CRYPTO) || MBEDTLS_VERSION_MAJOR > 2\n\t")
# epoll reports a hang-up on a socket that is yet to connect. The poller would spin on that, often
# for a whole time slice, on the CPU of the thread that is about to connect.
mend_nng(platform/posix/posix_pollq_epoll.c "ev.events   = 0;" "ev.events   = EPOLLONESHOT;")
# After any peer's failed handshake, a listener lets no one in for 100 ms. Pause only for a lack of
# memory or descriptors, and for errors that cannot come from a peer.
mend_nng(core/listener.c "\tcase NNG_EPEERAUTH: "
         "\tcase NNG_ECONNSHUT:\n\tcase NNG_EPROTO:\n\tcase NNG_ECRYPTO:\n\tcase NNG_EPEERAUTH: ")

# A message that is part sent when its connection closes is never freed.
foreach(protocol reqrep0/req.c reqrep0/rep.c pubsub0/pub.c)
    set(fini "\tnni_aio_fini(&p->aio_send);\n")
    mend_nng(sp/protocol/${protocol} "${fini}"
             "${fini}\tnni_msg_free(nni_aio_get_msg(&p->aio_send)); // mended\n")
endforeach()

# A connection whose handshake ends just before or after its listener or dialer closes is never
# freed, nor is its descriptor.
function(free_unclaimed_pipes file prefix waiting)
    set(each "NNI_LIST_FOREACH (&ep->${waiting}, p) {\n\t\t${prefix}_pipe_")
    mend_nng(sp/transport/${file} "${each}close(p);" "${each}reap(p);")
    set(locked "rv;\n\n\tnni_mtx_lock(&ep->mtx);\n\tif ((rv = ")
    set(failed "nni_aio_result(aio)) != 0) {\n\t\tgoto error;\n\t}\n\n\t// We start")
    mend_nng(sp/transport/${file} "${locked}${failed}"
             "${locked}ep->closed ? NNG_ECLOSED : ${failed}")
endfunction()
free_unclaimed_pipes(ipc/ipc.c ipc wait_pipes)
free_unclaimed_pipes(tls/tls.c tlstran waitpipes)

set(CMAKE_POLICY_DEFAULT_CMP0077 NEW)
set(BUILD_SHARED_LIBS OFF)
set(NNG_ENABLE_TLS ON)
set(nng_settings -DBUILD_SHARED_LIBS=OFF -DNNG_ENABLE_TLS=ON) # for the bench's unmended copy
foreach(unused TESTS TOOLS ENABLE_NNGCAT ENABLE_COMPAT ENABLE_HTTP ENABLE_STATS
        PROTO_BUS0 PROTO_PAIR0 PROTO_PAIR1 PROTO_PUSH0 PROTO_PULL0 PROTO_RESPONDENT0
        PROTO_SURVEYOR0 TRANSPORT_INPROC TRANSPORT_WS TRANSPORT_WSS TRANSPORT_FDC)
    set(NNG_${unused} OFF CACHE BOOL "" FORCE)
    list(APPEND nng_settings -DNNG_${unused}=OFF)
endforeach()
add_subdirectory(${nng_SOURCE_DIR} ${nng_BINARY_DIR} EXCLUDE_FROM_ALL)
add_library(nng::nng ALIAS nng)
