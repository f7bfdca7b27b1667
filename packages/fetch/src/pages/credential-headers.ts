const CREDENTIAL = /auth|cookie|token|secret|passw|credential|session|signature|jwt|key$/i;

/** Whether a header's name says that it is a credential, which must not follow a request to another origin. */
export const isCredentialHeader = (name: string): boolean => CREDENTIAL.test(name) && !/idempotency/i.test(name);
