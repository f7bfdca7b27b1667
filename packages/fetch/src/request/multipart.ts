const BOUNDARY_BYTES = 16;

/** A form keeps its boundary, since a server that honours an Idempotency-Key may compare the bytes of two attempts. */
const boundaries = /* @__PURE__ */ new WeakMap<FormData, string>();

/** In lower case, because a Blob's type is. */
function randomBoundary(): string {
  const bytes = crypto.getRandomValues(new Uint8Array(BOUNDARY_BYTES));
  return `dogged-${Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("")}`;
}

const withCrlf = (text: string): string => text.replace(/\r\n?|\n/g, "\r\n");
const quoted = (name: string): string => `"${name.replace(/["\r\n]/g, encodeURIComponent)}"`;

/**
 * Encodes a form as browsers do. The Blob only refers to the form's files, so they are read as it is sent, where the
 * platform's own encoder would copy them into memory. It has a length, and is the same on every attempt.
 */
export function encodeMultipart(form: FormData): Blob {
  const boundary = boundaries.get(form) ?? randomBoundary();
  boundaries.set(form, boundary);
  const parts: BlobPart[] = [];
  form.forEach((value, name) => {
    const head = `--${boundary}\r\nContent-Disposition: form-data; name=${quoted(withCrlf(name))}`;
    if (typeof value === "string") parts.push(`${head}\r\n\r\n${withCrlf(value)}\r\n`);
    else {
      const type = value.type || "application/octet-stream";
      parts.push(`${head}; filename=${quoted(value.name)}\r\nContent-Type: ${type}\r\n\r\n`, value, "\r\n");
    }
  });
  return new Blob([...parts, `--${boundary}--\r\n`], { type: `multipart/form-data; boundary=${boundary}` });
}
