#include "actors/proxy/certificate.h"

#include <openssl/pem.h>
#include <openssl/x509v3.h>
#include <stdlib.h>

#include "proto/egress/ip.h"
#include "runtime/base/random.h"

enum {
    CLOCK_SKEW_SECONDS = 24 * 3600 /* A clock that kept local time may be put back by hours. */
};

void certificate_must(bool succeeded)
{
    if (!succeeded)
        abort();
}

EVP_PKEY *certificate_key_new(void)
{
    EVP_PKEY *key = EVP_PKEY_Q_keygen(NULL, NULL, "EC", "P-256");
    certificate_must(key != NULL);
    return key;
}

static void extend(X509 *certificate, X509 *issuer, int nid, const char *value)
{
    X509V3_CTX context = {0};
    X509V3_set_ctx(&context, issuer, certificate, NULL, NULL, 0);
    X509_EXTENSION *extension = X509V3_EXT_conf_nid(NULL, &context, nid, value);
    certificate_must(extension != NULL && X509_add_ext(certificate, extension, -1) == 1);
    X509_EXTENSION_free(extension);
}

static X509 *begin(const char *common_name, EVP_PKEY *key)
{
    uint64_t serial;
    random_bytes(&serial, sizeof serial);
    X509 *certificate = X509_new();
    certificate_must(certificate != NULL && X509_set_version(certificate, X509_VERSION_3) == 1 &&
                     ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), serial | 1) == 1 &&
                     X509_NAME_add_entry_by_NID(X509_get_subject_name(certificate), NID_commonName,
                                                MBSTRING_ASC, (const unsigned char *)common_name,
                                                -1, -1, 0) == 1 &&
                     X509_set_pubkey(certificate, key) == 1);
    extend(certificate, certificate, NID_subject_key_identifier, "hash");
    return certificate;
}

static X509 *sign(X509 *certificate, const X509 *issuer, EVP_PKEY *issuer_key)
{
    certificate_must(X509_set_issuer_name(certificate, X509_get_subject_name(issuer)) == 1 &&
                     X509_sign(certificate, issuer_key, EVP_sha256()) > 0);
    return certificate;
}

X509 *certificate_for_ca(EVP_PKEY *key, int64_t now_ms, int64_t lifetime_ms)
{
    AUTO(mem_free) char *id = random_hex(8);
    AUTO(mem_free) char *name = mem_format("berth sandbox CA %s", id);
    X509 *ca = begin(name, key);
    certificate_must(ASN1_TIME_set(X509_getm_notBefore(ca), now_ms / 1000 - CLOCK_SKEW_SECONDS) !=
                         NULL &&
                     ASN1_TIME_set(X509_getm_notAfter(ca), (now_ms + lifetime_ms) / 1000) != NULL);
    extend(ca, ca, NID_basic_constraints, "critical,CA:TRUE,pathlen:0");
    extend(ca, ca, NID_key_usage, "critical,keyCertSign,cRLSign");
    return sign(ca, ca, key);
}

static X509 *begin_leaf(const char *common_name, const char *usage, EVP_PKEY *key, X509 *ca)
{
    X509 *leaf = begin(common_name, key);
    certificate_must(X509_set1_notBefore(leaf, X509_get0_notBefore(ca)) == 1 &&
                     X509_set1_notAfter(leaf, X509_get0_notAfter(ca)) == 1);
    extend(leaf, ca, NID_basic_constraints, "critical,CA:FALSE");
    extend(leaf, ca, NID_key_usage, "critical,digitalSignature");
    extend(leaf, ca, NID_ext_key_usage, usage);
    extend(leaf, ca, NID_authority_key_identifier, "keyid");
    return leaf;
}

X509 *certificate_for_host(const char *host, EVP_PKEY *key, X509 *ca, EVP_PKEY *ca_key)
{
    /* A host's name may be too long for a common name, which no client reads any more. */
    X509 *leaf = begin_leaf("berth proxy", "serverAuth", key, ca);
    AUTO(mem_free)
    char *name = mem_format("%s:%s", ip_parse(host, &(struct ip){0}) ? "IP" : "DNS", host);
    extend(leaf, ca, NID_subject_alt_name, name);
    return sign(leaf, ca, ca_key);
}

X509 *certificate_for_client(EVP_PKEY *key, X509 *ca, EVP_PKEY *ca_key)
{
    return sign(begin_leaf("berth peer", "clientAuth", key, ca), ca, ca_key);
}

static char *take_text(BIO *memory)
{
    char *bytes = NULL;
    long length = BIO_get_mem_data(memory, &bytes);
    char *text = mem_strndup(bytes, (size_t)length);
    BIO_free(memory);
    return text;
}

char *certificate_pem(const X509 *certificate)
{
    BIO *memory = BIO_new(BIO_s_mem());
    certificate_must(memory != NULL && PEM_write_bio_X509(memory, certificate) == 1);
    return take_text(memory);
}

char *certificate_key_pem(const EVP_PKEY *key)
{
    BIO *memory = BIO_new(BIO_s_mem());
    certificate_must(memory != NULL &&
                     PEM_write_bio_PrivateKey(memory, key, NULL, NULL, 0, NULL, NULL) == 1);
    return take_text(memory);
}
