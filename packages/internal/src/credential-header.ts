const CREDENTIAL = /auth|cookie|token|secret|passw|credential|session|signature|jwt|bearer|api.?key|key$/i;
/** These are too short to look for inside other words. */
const CREDENTIAL_WORD = /(^|[-_])(pass(code|phrase)?|pwd|t?otp|hmac|[cx]srf|creds?|sig|key[-_]id)([-_]|$)/i;

/** Whether a header's name says that it is a credential, which must not reach another origin or be stored. */
export const isCredentialHeader = (name: string): boolean =>
  (CREDENTIAL.test(name) || CREDENTIAL_WORD.test(name)) && !/idempoten/i.test(name);
