// Keeps a client's token and certificate fresh, from a file or from an exec plugin.
#pragma once

#include "base/log.h"
#include "kube/config.h"

typedef struct Credentials Credentials;

typedef enum { CREDENTIALS_READY, CREDENTIALS_PENDING, CREDENTIALS_FAILED } CredentialsState;

// Valid until the next call about the credentials, or the next turn of the loop.
typedef struct {
    const char *token; // or NULL
    HttpTransport transport;
    uint64_t generation; // changes with the other two
    const char *failure; // with CREDENTIALS_FAILED
} Identity;

// on_change runs when CREDENTIALS_PENDING ends.
Credentials *credentials_new(Io *io, const Logger *logger, const KubeConfig *config,
                             void (*on_change)(void *context), void *context);
void credentials_free(Credentials *credentials);

CredentialsState credentials_get(Credentials *credentials, Identity *identity);

// The server refused that generation. True if another try would use different credentials.
bool credentials_reject(Credentials *credentials, uint64_t generation);
