/* refserver: an OpenAI-style streaming server with known timing. Linux, 127.0.0.1 only.
 *
 *   cc -O2 -Wall -Wextra -o refserver refserver.c
 *   ./refserver PORT SECONDS [TTFT_MS=100] [GAP_MS=20]    (PORT 0: any free port; it is printed)
 *
 *   POST /v1/chat/completions, /v1/completions   always streams; token k is due at
 *        arrival + TTFT + k*GAP; max_completion_tokens or max_tokens of them (default 16)
 *   GET  /v1/models, /health
 *   GET  /truth    one row per finished request (ask after a run: building it blocks the loop)
 *   POST /reset    forget the rows
 *
 * The truth is what happened, not what was planned. Arrival is the kernel's receive stamp of
 * the request's last bytes and tokens are stamped just before send(), so a late server shows
 * in ttft_ms and late_max_ms and is not blamed on the client. *_ns are CLOCK_MONOTONIC.
 * A row's id is N in each chunk's "id":"ref-N" and timings.draft_n in the last, which a client
 * that keeps no ids may still store; its tag is the request's X-Request-Id header.
 * Limits: requests need Content-Length; JSON is searched, not parsed; prompt_tokens = bytes/4.
 */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>

enum { MAX_FD = 16384, MAX_REQUEST = 16 << 20, MAX_TOKENS = 1 << 17, SENDS_PER_TURN = 32 };
typedef int64_t ns;
typedef struct { char *p; size_t len, cap; } Buf; /* always NUL-terminated */
typedef struct { long id; int tokens, blocked; ns arrive, first, last, gap_max, late_max; char tag[40]; } Row;
typedef struct {
    int open, streaming, chat, want, prompt_tokens, close_after, polling_out;
    ns received;
    char tag[40];
    Buf in, out;
    Row row;
} Conn;
typedef struct { ns due; int fd; long id; } Timer;

static Conn conns[MAX_FD];
static Buf rows, heap; /* arrays of Row and of Timer */
static int ep;
static long next_id, accepted, aborted, active, active_max;
static ns ttft, gap;

static ns clock_ns(clockid_t c) {
    struct timespec t;
    clock_gettime(c, &t);
    return t.tv_sec * 1000000000LL + t.tv_nsec;
}
static ns now(void) { return clock_ns(CLOCK_MONOTONIC); }
static void die(const char *what) { perror(what); exit(1); }

/* ---- buffers ---- */

static void reserve(Buf *b, size_t n) {
    if (b->len + n < b->cap) return;
    b->cap = (b->len + n) * 2 + 64;
    if (!(b->p = realloc(b->p, b->cap))) die("realloc");
}
static void put(Buf *b, const void *p, size_t n) {
    reserve(b, n);
    memcpy(b->p + b->len, p, n);
    b->p[b->len += n] = 0;
}
__attribute__((format(printf, 2, 3))) static void putf(Buf *b, const char *fmt, ...) {
    char s[1024]; /* every format in this file is far shorter */
    va_list ap;
    va_start(ap, fmt);
    int n = vsnprintf(s, sizeof s, fmt, ap);
    va_end(ap);
    put(b, s, n);
}
static void consume(Buf *b, size_t n) { memmove(b->p, b->p + n, (b->len -= n) + 1); }

/* ---- deadlines: a binary min-heap ---- */

static Timer *timers(void) { return (Timer *)heap.p; }
static void timer_push(Timer t) {
    size_t i = heap.len / sizeof t;
    put(&heap, &t, sizeof t);
    Timer *h = timers();
    for (; i && h[(i - 1) / 2].due > t.due; i = (i - 1) / 2) h[i] = h[(i - 1) / 2];
    h[i] = t;
}
static Timer timer_pop(void) {
    size_t n = (heap.len -= sizeof(Timer)) / sizeof(Timer), i = 0, k;
    Timer *h = timers(), top = h[0], t = h[n];
    for (; (k = 2 * i + 1) < n; i = k) {
        if (k + 1 < n && h[k + 1].due < h[k].due) k++;
        if (t.due <= h[k].due) break;
        h[i] = h[k];
    }
    h[i] = t;
    return top;
}

/* ---- connections ---- */

static void watch(int op, int fd, unsigned events) {
    if (epoll_ctl(ep, op, fd, &(struct epoll_event){events, {.fd = fd}})) die("epoll_ctl");
}
static void drop(int fd) {
    Conn *c = &conns[fd];
    if (c->streaming) aborted++, active--;
    free(c->in.p);
    free(c->out.p);
    *c = (Conn){0};
    close(fd);
}
static void flush(int fd) {
    Conn *c = &conns[fd];
    ssize_t n = send(fd, c->out.p, c->out.len, MSG_NOSIGNAL);
    if (n < 0 && errno != EAGAIN) { drop(fd); return; }
    if (n > 0) consume(&c->out, n);
    int pending = c->out.len > 0;
    c->row.blocked |= pending; /* the client stopped reading: this row's stamps are early */
    if (pending != c->polling_out) watch(EPOLL_CTL_MOD, fd, EPOLLIN | (pending ? EPOLLOUT : 0));
    c->polling_out = pending;
    if (!pending && !c->streaming && c->close_after) drop(fd);
}
static void reply(int fd, const char *status, const char *json) {
    Buf *out = &conns[fd].out;
    putf(out, "HTTP/1.1 %s\r\nContent-Type: application/json\r\nContent-Length: %zu\r\n\r\n",
         status, strlen(json));
    put(out, json, strlen(json));
    flush(fd);
}

/* ---- streams ---- */

static void put_event(Conn *c, const char *fields) {
    char s[768];
    int n = snprintf(s, sizeof s,
                     "data: {\"id\":\"ref-%ld\",\"object\":\"%s\",\"created\":1700000000,"
                     "\"model\":\"ref\",%s}\n\n",
                     c->row.id, c->chat ? "chat.completion.chunk" : "text_completion", fields);
    putf(&c->out, "%x\r\n%s\r\n", n, s);
}
static void send_token(int fd, ns due) {
    Conn *c = &conns[fd];
    Row *r = &c->row;
    int first = r->tokens == 0, last = ++r->tokens == c->want;
    char s[384];
    snprintf(s, sizeof s, "\"choices\":[{\"index\":0,%s,\"logprobs\":null,\"finish_reason\":%s}]",
             !c->chat ? "\"text\":\" the\""
             : first  ? "\"delta\":{\"role\":\"assistant\",\"content\":\" the\"}"
                      : "\"delta\":{\"content\":\" the\"}",
             last ? "\"length\"" : "null");
    put_event(c, s);
    if (last) {
        snprintf(s, sizeof s,
                 "\"choices\":[],\"usage\":{\"prompt_tokens\":%d,\"completion_tokens\":%d,"
                 "\"total_tokens\":%d},\"timings\":{\"draft_n\":%ld}",
                 c->prompt_tokens, c->want, c->prompt_tokens + c->want, r->id);
        put_event(c, s);
        putf(&c->out, "e\r\ndata: [DONE]\n\n\r\n0\r\n\r\n");
    }
    ns t = now();
    if (first) r->first = t;
    else if (t - r->last > r->gap_max) r->gap_max = t - r->last;
    if (t - due > r->late_max) r->late_max = t - due;
    r->last = t;
    if (last) {
        put(&rows, r, sizeof *r);
        c->streaming = 0;
        active--;
    } else {
        timer_push((Timer){due + gap, fd, r->id});
    }
    flush(fd);
}
static long json_int(const char *body, size_t len, const char *quoted_key) {
    const char *p = memmem(body, len, quoted_key, strlen(quoted_key));
    if (!p) return 0;
    p += strlen(quoted_key);
    return strtol(p + strspn(p, ": \t\r\n"), NULL, 10);
}
static void start_stream(int fd, int chat, long want, size_t body_len) {
    Conn *c = &conns[fd];
    if (want > MAX_TOKENS) { reply(fd, "400 Bad Request", "{\"error\":\"too many tokens\"}"); return; }
    c->streaming = 1;
    c->chat = chat;
    c->want = want > 0 ? want : 16;
    c->prompt_tokens = body_len / 4;
    c->row = (Row){.id = ++next_id, .arrive = c->received};
    strcpy(c->row.tag, c->tag);
    if (++active > active_max) active_max = active;
    timer_push((Timer){c->received + ttft, fd, c->row.id});
    putf(&c->out, "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nCache-Control: no-cache\r\n"
                  "X-Request-Id: %ld\r\nTransfer-Encoding: chunked\r\n\r\n", c->row.id);
    flush(fd);
}
static void reply_truth(int fd) {
    Buf b = {0};
    putf(&b, "{\"accepted\":%ld,\"aborted\":%ld,\"active_max\":%ld,\"cpu_s\":%.3f,\"requests\":[",
         accepted, aborted, active_max, clock_ns(CLOCK_PROCESS_CPUTIME_ID) / 1e9);
    for (size_t i = 0; i < rows.len / sizeof(Row); i++) {
        Row *r = (Row *)rows.p + i;
        putf(&b, "%s\n{\"id\":%ld,\"tokens\":%d,\"arrive_ns\":%ld,\"first_ns\":%ld,\"last_ns\":%ld,"
                 "\"ttft_ms\":%.4f,\"duration_ms\":%.4f,\"gap_max_ms\":%.4f,\"late_max_ms\":%.4f,"
                 "\"blocked\":%d,\"tag\":\"%s\"}",
             i ? "," : "", r->id, r->tokens, r->arrive, r->first, r->last,
             (r->first - r->arrive) / 1e6, (r->last - r->arrive) / 1e6, r->gap_max / 1e6,
             r->late_max / 1e6, r->blocked, r->tag);
    }
    putf(&b, "]}\n");
    reply(fd, "200 OK", b.p);
    free(b.p);
}

/* ---- requests ---- */

/* Answers the first buffered request if it is complete; returns whether it did. */
static int serve_one(int fd) {
    Conn *c = &conns[fd];
    char *end = c->in.len && !c->streaming ? strstr(c->in.p, "\r\n\r\n") : NULL;
    if (!end) return 0;
    *end = 0;
    char *length = strcasestr(c->in.p, "\r\ncontent-length:"), method[8] = "", path[64] = "";
    size_t head_len = end + 4 - c->in.p, body_len = length ? strtoul(length + 17, NULL, 10) : 0;
    int chunked = !!strcasestr(c->in.p, "\r\ntransfer-encoding:");
    int closing = !!strcasestr(c->in.p, "\r\nconnection: close");
    char *tag = strcasestr(c->in.p, "\r\nx-request-id:");
    *c->tag = 0;
    if (tag) sscanf(tag + 15, " %39[0-9a-zA-Z-]", c->tag);
    sscanf(c->in.p, "%7s %63[^? ]", method, path);
    *end = '\r';
    if (chunked || body_len > MAX_REQUEST) {
        c->close_after = 1;
        consume(&c->in, c->in.len);
        reply(fd, "400 Bad Request", "{\"error\":\"send a Content-Length under 16 MiB\"}");
        return 0;
    }
    if (c->in.len < head_len + body_len) return 0;
    long want = json_int(end + 4, body_len, "\"max_completion_tokens\"");
    if (want <= 0) want = json_int(end + 4, body_len, "\"max_tokens\"");
    consume(&c->in, head_len + body_len);
    c->close_after = closing;

#define ROUTE(m, p) (!strcmp(method, m) && !strcmp(path, p))
    if (ROUTE("POST", "/v1/chat/completions")) start_stream(fd, 1, want, body_len);
    else if (ROUTE("POST", "/v1/completions")) start_stream(fd, 0, want, body_len);
    else if (ROUTE("GET", "/health")) reply(fd, "200 OK", "{}");
    else if (ROUTE("GET", "/truth")) reply_truth(fd);
    else if (ROUTE("GET", "/v1/models"))
        reply(fd, "200 OK", "{\"object\":\"list\",\"data\":[{\"id\":\"ref\",\"object\":\"model\"}]}");
    else if (ROUTE("POST", "/reset")) {
        rows.len = accepted = aborted = 0;
        active_max = active;
        reply(fd, "200 OK", "{}");
    } else reply(fd, "404 Not Found", "{\"error\":\"not found\"}");
    return 1;
}
static void on_readable(int fd) {
    Conn *c = &conns[fd];
    static char data[1 << 16];
    union { struct cmsghdr align; char p[CMSG_SPACE(sizeof(struct timespec))]; } control;
    struct msghdr m = {.msg_iov = &(struct iovec){data, sizeof data}, .msg_iovlen = 1,
                       .msg_control = control.p, .msg_controllen = sizeof control.p};
    ssize_t n = recvmsg(fd, &m, 0);
    if (n < 0 && errno == EAGAIN) return;
    if (n <= 0 || c->in.len > MAX_REQUEST) { drop(fd); return; }
    c->received = now();
    struct cmsghdr *h = CMSG_FIRSTHDR(&m);
    if (h && h->cmsg_type == SCM_TIMESTAMPNS) { /* a wall-clock stamp: subtract its age */
        struct timespec t;
        memcpy(&t, CMSG_DATA(h), sizeof t);
        ns age = clock_ns(CLOCK_REALTIME) - (t.tv_sec * 1000000000LL + t.tv_nsec);
        if (age > 0) c->received = now() - age;
    }
    put(&c->in, data, n);
    while (serve_one(fd)) {}
}
static void on_acceptable(int listener) {
    for (int fd; (fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK)) >= 0;) {
        if (fd >= MAX_FD) { close(fd); continue; }
        conns[fd].open = 1;
        accepted++;
        watch(EPOLL_CTL_ADD, fd, EPOLLIN);
    }
}
static int listen_on(int port) {
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0), on = 1;
    struct sockaddr_in a = {.sin_family = AF_INET, .sin_port = htons(port),
                            .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t len = sizeof a;
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    setsockopt(fd, SOL_SOCKET, SO_TIMESTAMPNS, &on, sizeof on); /* inherited on accept */
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);   /* likewise */
    if (bind(fd, (void *)&a, len) || listen(fd, 4096) || getsockname(fd, (void *)&a, &len))
        die("listen");
    printf("%d\n", ntohs(a.sin_port));
    fflush(stdout);
    return fd;
}

int main(int argc, char **argv) {
    if (argc < 3) return fprintf(stderr, "usage: %s PORT SECONDS [TTFT_MS] [GAP_MS]\n", argv[0]), 2;
    ns stop = now() + (ns)(atof(argv[2]) * 1e9), armed = 0;
    ttft = (argc > 3 ? atof(argv[3]) : 100) * 1e6;
    gap = (argc > 4 ? atof(argv[4]) : 20) * 1e6;
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
    prctl(PR_SET_TIMERSLACK, 1);
    ep = epoll_create1(0);
    int listener = listen_on(atoi(argv[1])), alarm_fd = timerfd_create(CLOCK_MONOTONIC, 0);
    watch(EPOLL_CTL_ADD, listener, EPOLLIN);
    watch(EPOLL_CTL_ADD, alarm_fd, EPOLLIN | EPOLLET);

    while (now() < stop) {
        for (int i = 0; i < SENDS_PER_TURN && heap.len && timers()->due <= now(); i++) {
            Timer t = timer_pop();
            if (!conns[t.fd].streaming || conns[t.fd].row.id != t.id) continue; /* client left */
            send_token(t.fd, t.due);
            while (serve_one(t.fd)) {}
        }
        ns due = heap.len && timers()->due < stop ? timers()->due : stop;
        int idle = due > now();
        if (idle && due != armed) {
            struct itimerspec at = {.it_value = {due / 1000000000, due % 1000000000}};
            timerfd_settime(alarm_fd, TFD_TIMER_ABSTIME, &at, NULL);
            armed = due;
        }
        struct epoll_event events[64];
        int n = epoll_wait(ep, events, 64, idle ? -1 : 0);
        for (int i = 0; i < n; i++) {
            int fd = events[i].data.fd;
            if (fd == alarm_fd) continue;
            if (fd == listener) { on_acceptable(listener); continue; }
            if (conns[fd].open && events[i].events & EPOLLOUT) flush(fd);
            if (conns[fd].open && events[i].events & ~EPOLLOUT) on_readable(fd);
        }
    }
    return 0;
}
