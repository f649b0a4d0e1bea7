#include "storage/http.h"

#include "base/memory.h"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    CONNECT_TIMEOUT_MS = 10000,
    POLL_MS = 50,
    MAX_REDIRECTS = 10,
    MAX_REPLY_BYTES = 8 << 20, // twice a page of 1,000 of the longest keys, escaped
    // A server that refuses a large body may hang up on it before its reason can be read.
    ASK_BEFORE_SENDING_BYTES = 256 * 1024,
};

typedef struct HttpClient {
    CURLM *multi; // holds the connections
    CURL *easy;
} HttpClient;

typedef struct {
    Lane *lane;
    HttpExchange *exchange;
    FilePart unsent;
    Builder reply;
    int64_t moved_at_ms;
    bool has_begun;  // on_reply has been called
    bool has_failed; // on our side, with the lane's error set
    char curl_message[CURL_ERROR_SIZE];
} Transfer;

static HttpClient *client_new(void) {
    CHECK(curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK);
    HttpClient *client = memory_alloc(sizeof *client);
    *client = (HttpClient){memory_require(curl_multi_init()), memory_require(curl_easy_init())};
    return client;
}

void http_client_free(HttpClient *client) {
    if (!client)
        return;
    curl_easy_cleanup(client->easy);
    curl_multi_cleanup(client->multi);
    curl_global_cleanup();
    free(client);
}

const char *http_header(const Lane *lane, const char *name) {
    struct curl_header *header = NULL;
    CURLHcode result = curl_easy_header(lane->client->easy, name, 0, CURLH_HEADER, -1, &header);
    return result == CURLHE_OK ? header->value : NULL;
}

bool http_status_may_pass(long status) {
    return status == 408 || status == 429 || (status >= 500 && status != 501 && status != 505);
}

bool http_is_instance_metadata(const struct sockaddr *address) {
    static const char *const KNOWN[] = {"169.254.169.254", "::ffff:169.254.169.254",
                                        "fd00:ec2::254"};
    const void *host = address->sa_family == AF_INET
                           ? (const void *)&((const struct sockaddr_in *)address)->sin_addr
                           : &((const struct sockaddr_in6 *)address)->sin6_addr;
    char text[INET6_ADDRSTRLEN];
    return inet_ntop(address->sa_family, host, text, sizeof text) &&
           text_index(text, KNOWN, COUNT_OF(KNOWN)) >= 0;
}

static curl_socket_t open_socket(void *context, curlsocktype purpose, struct curl_sockaddr *to) {
    (void)purpose;
    Transfer *transfer = context;
    if (!http_is_instance_metadata(&to->addr))
        return socket(to->family, to->socktype | SOCK_CLOEXEC, to->protocol);
    transfer->has_failed = !lane_fail(transfer->lane, STORAGE_MISCONFIGURED,
                                      "the host is an instance's metadata address");
    return CURL_SOCKET_BAD;
}

static size_t read_body(char *block, size_t size, size_t count, void *context) {
    Transfer *transfer = context;
    transfer->moved_at_ms = monotonic_ms();
    if (!transfer->unsent.length)
        return 0;
    size_t length = file_part_take(transfer->lane, &transfer->unsent, block, size * count);
    transfer->has_failed = !length;
    return length ? length : CURL_READFUNC_ABORT;
}

// libcurl sends again by itself when a kept connection turns out to be closed.
static int rewind_body(void *context, curl_off_t offset, int origin) {
    Transfer *transfer = context;
    transfer->unsent = transfer->exchange->file;
    return offset == 0 && origin == SEEK_SET ? CURL_SEEKFUNC_OK : CURL_SEEKFUNC_CANTSEEK;
}

static bool is_streamed(Transfer *transfer) {
    HttpExchange *exchange = transfer->exchange;
    curl_easy_getinfo(transfer->lane->client->easy, CURLINFO_RESPONSE_CODE, &exchange->status);
    return exchange->on_reply && (exchange->status == 200 || exchange->status == 206);
}

static bool begin_stream(Transfer *transfer) {
    const HttpExchange *exchange = transfer->exchange;
    if (transfer->has_begun)
        return true;
    transfer->has_begun = true;
    return exchange->on_reply(transfer->lane, exchange->context, exchange->status);
}

static bool take_bytes(Transfer *transfer, Span bytes) {
    if (is_streamed(transfer))
        return begin_stream(transfer) &&
               transfer->exchange->on_bytes(transfer->lane, transfer->exchange->context, bytes);
    if (transfer->reply.length + bytes.length > MAX_REPLY_BYTES)
        return lane_fail(transfer->lane, STORAGE_FAILED, "the server's answer passes %d MiB",
                         MAX_REPLY_BYTES >> 20);
    builder_add_span(&transfer->reply, bytes);
    return true;
}

static size_t write_reply(char *data, size_t size, size_t count, void *context) {
    Transfer *transfer = context;
    transfer->has_failed = !take_bytes(transfer, (Span){data, size * count});
    transfer->moved_at_ms = monotonic_ms();
    return transfer->has_failed ? CURL_WRITEFUNC_ERROR : size * count;
}

static void configure_connection(CURL *easy, Arena *arena, Transfer *transfer) {
    const HttpExchange *exchange = transfer->exchange;
    // Over HTTP/2, libcurl 7.88 can report a cut body as whole.
    curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(easy, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
    curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(easy, CURLOPT_REDIR_PROTOCOLS_STR, "https");
    curl_easy_setopt(easy, CURLOPT_FOLLOWLOCATION, (long)exchange->follows_redirects);
    curl_easy_setopt(easy, CURLOPT_MAXREDIRS, (long)MAX_REDIRECTS);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L);
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT_MS, (long)CONNECT_TIMEOUT_MS);
    curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, (long)exchange->farewell_ms);
    curl_easy_setopt(easy, CURLOPT_OPENSOCKETFUNCTION, open_socket);
    curl_easy_setopt(easy, CURLOPT_OPENSOCKETDATA, transfer);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, transfer->curl_message);
    if (exchange->avoids_proxy)
        curl_easy_setopt(easy, CURLOPT_PROXY, "");
    trust_configure(easy, arena, exchange->trust);
}

static void release_list(void *list) {
    curl_slist_free_all(list);
}

static void configure_request(CURL *easy, Arena *arena, Transfer *transfer) {
    const HttpExchange *exchange = transfer->exchange;
    const char *expect =
        exchange->file.length < ASK_BEFORE_SENDING_BYTES ? "Expect:" : "Expect: 100-continue";
    struct curl_slist *headers = memory_require(curl_slist_append(NULL, expect));
    for (size_t i = 0; i < exchange->headers.count; i++)
        headers = memory_require(curl_slist_append(headers, exchange->headers.items[i]));
    arena_adopt(arena, release_list, headers, 0);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(easy, CURLOPT_URL, exchange->url);
    curl_easy_setopt(easy, CURLOPT_PATH_AS_IS, (long)!exchange->follows_redirects);
    curl_easy_setopt(easy, CURLOPT_USERAGENT, "pawl-helper/" PAWL_VERSION);
    curl_easy_setopt(easy, CURLOPT_BUFFERSIZE, (long)FILE_BLOCK_BYTES);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, write_reply);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, transfer);

    if (text_equal(exchange->method, "PUT")) {
        curl_easy_setopt(easy, CURLOPT_UPLOAD, 1L);
        curl_easy_setopt(easy, CURLOPT_INFILESIZE_LARGE, (curl_off_t)exchange->file.length);
        curl_easy_setopt(easy, CURLOPT_UPLOAD_BUFFERSIZE, (long)FILE_BLOCK_BYTES);
        curl_easy_setopt(easy, CURLOPT_READFUNCTION, read_body);
        curl_easy_setopt(easy, CURLOPT_READDATA, transfer);
        curl_easy_setopt(easy, CURLOPT_SEEKFUNCTION, rewind_body);
        curl_easy_setopt(easy, CURLOPT_SEEKDATA, transfer);
    } else if (text_equal(exchange->method, "POST")) {
        curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)exchange->text.length);
        curl_easy_setopt(easy, CURLOPT_POSTFIELDS, text_or(exchange->text.data, ""));
    } else if (!text_equal(exchange->method, "GET")) {
        curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, exchange->method);
    }
}

// curl_easy_perform would look up from an idle connection only once a second.
static CURLcode perform(const HttpClient *client, Transfer *transfer) {
    const HttpExchange *exchange = transfer->exchange;
    int64_t stall_ms = exchange->stall_ms ? exchange->stall_ms : HTTP_STALL_MS;
    for (;;) {
        int running = 0, left = 0;
        CHECK(curl_multi_perform(client->multi, &running) == CURLM_OK);
        const CURLMsg *message = curl_multi_info_read(client->multi, &left);
        if (message)
            return message->data.result;
        if (!exchange->farewell_ms && lane_must_stop(transfer->lane)) {
            transfer->has_failed = true;
            return CURLE_ABORTED_BY_CALLBACK;
        }
        if (monotonic_ms() - transfer->moved_at_ms > stall_ms) {
            (void)snprintf(transfer->curl_message, CURL_ERROR_SIZE, "the transfer has stalled");
            return CURLE_OPERATION_TIMEDOUT;
        }
        (void)curl_multi_poll(client->multi, NULL, 0, POLL_MS, NULL);
    }
}

static Try judge_failure(const Transfer *transfer, CURLcode code) {
    Lane *lane = transfer->lane;
    const char *why = *transfer->curl_message ? transfer->curl_message : curl_easy_strerror(code);
    if (code == CURLE_PEER_FAILED_VERIFICATION)
        lane_fail(lane, STORAGE_MISCONFIGURED,
                  "%s; the Store's caBundle must hold the server's authority", why);
    else if (code == CURLE_SSL_CACERT_BADFILE)
        lane_fail(lane, STORAGE_MISCONFIGURED, "the authorities to trust are not PEM certificates");
    else if (code == CURLE_SSL_CONNECT_ERROR && text_contains(why, "wrong version number"))
        lane_fail(lane, STORAGE_MISCONFIGURED, "the server does not speak https");
    else if (code == CURLE_UNSUPPORTED_PROTOCOL && transfer->exchange->status / 100 == 3)
        lane_fail(lane, STORAGE_FAILED, "it redirects to an address that is not https://");
    else if (code == CURLE_UNSUPPORTED_PROTOCOL || code == CURLE_URL_MALFORMAT)
        lane_fail(lane, STORAGE_MISCONFIGURED, "%s", why);
    else if (code == CURLE_TOO_MANY_REDIRECTS)
        lane_fail(lane, STORAGE_FAILED, "%s", why);
    else
        lane_fail(lane, STORAGE_UNAVAILABLE, "%s", why);
    return lane->error.fault == STORAGE_UNAVAILABLE ? TRY_LATER : TRY_FAILED;
}

Try http_exchange(Lane *lane, Arena *arena, HttpExchange *exchange) {
    if (!lane->client)
        lane->client = client_new();
    const HttpClient *client = lane->client;
    Transfer transfer = {lane, exchange, exchange->file, {.arena = arena}, monotonic_ms()};
    curl_easy_reset(client->easy);
    configure_connection(client->easy, arena, &transfer);
    configure_request(client->easy, arena, &transfer);

    CHECK(curl_multi_add_handle(client->multi, client->easy) == CURLM_OK);
    CURLcode code = perform(client, &transfer);
    curl_multi_remove_handle(client->multi, client->easy);
    curl_easy_setopt(client->easy, CURLOPT_ERRORBUFFER, NULL);

    bool was_streamed = is_streamed(&transfer);
    exchange->reply = (Span){builder_text(&transfer.reply), transfer.reply.length};
    if (transfer.has_failed)
        return TRY_FAILED;
    // A refusal stands, though the server hung up on the body that it refused.
    if (code != CURLE_OK && !(code == CURLE_SEND_ERROR && exchange->status >= 400))
        return judge_failure(&transfer, code);
    return !was_streamed || begin_stream(&transfer) ? TRY_DONE : TRY_FAILED;
}
