const CREDENTIAL = /auth|cookie|token|secret|passw|credential|session|signature|jwt|bearer|api.?key|key$/i;

/** Whether a header's name says that it is a credential, which must not reach another origin or be stored. */
export const isCredentialHeader = (name: string): boolean => CREDENTIAL.test(name) && !/idempoten/i.test(name);
