import { app, declarations, library } from "../../tsup.base.js";

export default [
  // Both formats start the worker.cjs beside them. The shims give CommonJS its import.meta.url.
  {
    ...library,
    shims: true,
    clean: ["!worker.cjs"],
    dts: { ...declarations, banner: '/// <reference lib="esnext.disposable" />' },
  },
  // piscina loads it with `require`. Node 20 aborts the process if a thread is ended while it requires an ES module.
  { ...app, entry: ["src/worker.ts"], format: ["cjs"], clean: false },
];
