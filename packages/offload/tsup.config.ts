import { app, declarations, library } from "../../tsup.base.js";

export default [
  // Both formats start the worker.js beside them. The shims give CommonJS its import.meta.url.
  {
    ...library,
    shims: true,
    clean: ["!worker.js"],
    dts: { ...declarations, banner: '/// <reference lib="esnext.disposable" />' },
  },
  { ...app, entry: ["src/worker.ts"], clean: false },
];
