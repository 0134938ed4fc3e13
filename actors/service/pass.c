#include "actors/service/pass.h"

#include <errno.h>
#include <fcntl.h>
#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "actors/service/files.h"
#include "runtime/base/fd.h"
#include "runtime/base/random.h"
#include "runtime/base/text.h"

#define CLAIM_PREFIX "proxy/"
#define SPACE " \t\r\n"

enum {
    SECRET_BYTES = 32,
    TOKEN_LEAST = 32,
    TOKEN_LIMIT = 4096,
};

char *pass_claim_subject(const char *namespace, const char *name, const char *uid)
{
    return mem_format(CLAIM_PREFIX "%s/%s/%s", namespace, name, uid);
}

bool pass_subject_is_claim(const char *subject)
{
    return text_starts_with(subject, CLAIM_PREFIX);
}

char *pass_make(const char *secret, const char *subject)
{
    unsigned char signature[EVP_MAX_MD_SIZE];
    unsigned length = 0;
    if (HMAC(EVP_sha256(), secret, (int)strlen(secret), (const unsigned char *)subject,
             strlen(subject), signature, &length) == NULL)
        abort();
    struct buf pass = {0};
    buf_printf(&pass, "%s:", subject);
    text_add_hex(&pass, signature, length);
    return buf_take(&pass);
}

char *pass_subject(const char *token)
{
    const char *colon = strrchr(token, ':');
    return colon != NULL ? mem_strndup(token, (size_t)(colon - token)) : NULL;
}

char *pass_check(const char *secret, const char *pass, struct berth_error *err)
{
    AUTO(mem_free) char *subject = pass_subject(pass);
    AUTO(mem_free) char *right = subject != NULL ? pass_make(secret, subject) : NULL;
    size_t length = strlen(pass);
    if (right != NULL && strlen(right) == length && CRYPTO_memcmp(right, pass, length) == 0)
        return mem_take(&subject);
    berth_fail(err, BERTH_REASON_FORBIDDEN,
               "it is not this service's; give --link-token-file a copy of the reconciler's");
    return NULL;
}

char *pass_read_file(const char *path, struct berth_error *err)
{
    AUTO(buf_free) struct buf text = {0};
    if (fd_read_file(AT_FDCWD, path, TOKEN_LIMIT, &text) < 0) {
        berth_fail_errno(err, BERTH_REASON_BAD_REQUEST, "cannot read the link token in %s", path);
        return NULL;
    }
    const char *token = buf_text(&text) + strspn(buf_text(&text), SPACE);
    size_t length = strcspn(token, SPACE);
    const char *end = token + length + strspn(token + length, SPACE);
    if (length >= TOKEN_LEAST && end == buf_text(&text) + text.length)
        return mem_strndup(token, length);
    berth_fail(err, BERTH_REASON_BAD_REQUEST,
               "%s must hold one word of at least %d characters, as `openssl rand -hex 32` makes",
               path, TOKEN_LEAST);
    return NULL;
}

/* It appears whole, and only if there is none. */
static int publish_secret(const char *path)
{
    AUTO(mem_free) char *draft = mem_format("%s.XXXXXX", path);
    AUTO(mem_free) char *secret = random_hex(SECRET_BYTES);
    AUTO(fd_close) int fd = mkostemp(draft, O_CLOEXEC);
    if (fd < 0)
        return -1;
    bool made = fd_write_all(fd, secret, strlen(secret)) == 0 && fdatasync(fd) == 0 &&
                (link(draft, path) == 0 || errno == EEXIST);
    int cause = errno;
    unlink(draft);
    errno = cause;
    return made ? 0 : -1;
}

char *pass_state_secret(const char *state_dir, struct berth_error *err)
{
    AUTO(mem_free) char *path = mem_format("%s/" SERVICE_LINK_TOKEN, state_dir);
    if (access(path, F_OK) == 0 || publish_secret(path) == 0)
        return pass_read_file(path, err);
    berth_fail_errno(err, BERTH_REASON_INTERNAL, "cannot make %s", path);
    return NULL;
}
