#include "cmd/serve/listener.h"

#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static bool describe(Listener *listener, Error *err)
{
    struct sockaddr_storage bound;
    socklen_t size = sizeof bound;
    char host[64], port[8];
    if (getsockname(listener->descriptor, (struct sockaddr *)&bound, &size) != 0 ||
        getnameinfo((struct sockaddr *)&bound, size, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV) != 0)
        return fail_errno(err, "the listening socket has no name");
    snprintf(listener->authority, sizeof listener->authority, strchr(host, ':') ? "[%s]:%s" : "%s:%s", host, port);
    listener->is_loopback = strncmp(host, "127.", strlen("127.")) == 0 || strcmp(host, "::1") == 0;
    return true;
}

static bool bind_and_listen(int descriptor, const struct addrinfo *address)
{
    /* So that a restart need not wait for the last run's connections to expire. */
    const int on = 1;
    return setsockopt(descriptor, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
           bind(descriptor, address->ai_addr, address->ai_addrlen) == 0 && listen(descriptor, SOMAXCONN) == 0;
}

bool listener_open(Listener *listener, const char *address, int port, Error *err)
{
    char service[16];
    snprintf(service, sizeof service, "%d", port);
    struct addrinfo *found;
    const int status = getaddrinfo(address, service, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (status != 0)
        return fail_usage(err, "-ip %s: %s", address, gai_strerror(status));
    /* Of a name's addresses, IPv4 is the one that every client tries. */
    const struct addrinfo *chosen = found;
    for (const struct addrinfo *other = found->ai_next; other && chosen->ai_family != AF_INET; other = other->ai_next)
        chosen = other->ai_family == AF_INET ? other : chosen;
    listener->descriptor = socket(chosen->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    bool ok = listener->descriptor >= 0 && bind_and_listen(listener->descriptor, chosen);
    if (!ok)
        error_set(err, ERROR_FAILED, "cannot listen on %s, port %d: %s; choose another %s", address, port,
                  strerror(errno), errno == EADDRINUSE || errno == EACCES ? "-port" : "-ip");
    freeaddrinfo(found);
    ok = ok && describe(listener, err);
    if (!ok && listener->descriptor >= 0)
        close(listener->descriptor);
    return ok;
}
