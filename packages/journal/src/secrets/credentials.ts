// Which values are credentials is part of the stored format, since they are left out of digests.

const SECRET_HEADER =
  /authorization|cookie|secret|password|signature|(?:^|-)(?:auth|token|session(?:-id)?)$|(?:api|access|auth|private|subscription|functions|^x)[-_]?(?:key|token)/i;

const SECRET_NAME =
  /^(?:(?:x-)?api[-_]?key|(?:access|api|auth|bearer|private|refresh)[-_]?token|client[-_]?secret|password|authorization)$/i;

/** These often name a resource, so they count only with a value that is as long and opaque as a credential. */
const DOUBTFUL_FIELD = /^(?:token|secret)$/i;
const DOUBTFUL_PARAMETER = /^(?:token|secret|key|appid|sig|(?:x-\w+-)?signature)$/i;
const OPAQUE = /^[\w.%+=-]{20,}$/;

export const isSecretHeader = (name: string): boolean => SECRET_HEADER.test(name);

/** A header's whole value, and the part after a scheme such as `Bearer`. */
export const secretsOfHeader = (value: string): string[] => [value, value.replace(/^\w+ +/, "")];

export const isSecretField = (name: string, value: string): boolean =>
  SECRET_NAME.test(name) || (DOUBTFUL_FIELD.test(name) && OPAQUE.test(value));

export const isSecretParameter = (name: string, value: string): boolean =>
  SECRET_NAME.test(name) || (DOUBTFUL_PARAMETER.test(name) && OPAQUE.test(value));
