import { library } from "../../tsup.base.js";

export default [
  { ...library, clean: ["!browser.*"] },
  { ...library, entry: ["src/browser.ts"], clean: false },
];
