import { join } from "node:path";
import { use } from "./consumer.js";
import { published, root, run, scratch, tool, write } from "./workspace.js";

/** Packs each package, lints the tarball, and installs and uses it alone, outside the checkout. */
export function tarballs(only?: string): void {
  const folder = scratch();
  const packages = published().map((manifest) => {
    const file = run(root, "npm", "pack", "--silent", "--workspace", manifest.name, "--pack-destination", folder);
    return { ...manifest, tarball: join(folder, file.trim()) };
  });
  // Its siblings come from their tarballs too, and only if it asks for them.
  const overrides = Object.fromEntries(packages.map(({ name, tarball }) => [name, `file:${tarball}`]));
  const chosen = packages.filter(({ name }) => !only || name === only);
  if (!chosen.length) throw new Error(`No published package is called ${only}`);
  for (const manifest of chosen) {
    const { name, tarball, bin } = manifest;
    run(root, tool("publint"), "--strict", tarball);
    if (!bin) run(root, tool("attw"), "--no-definitely-typed", tarball);
    const project = write(scratch(), { "package.json": { dependencies: { [name]: overrides[name] }, overrides } });
    run(project, "npm", "install", "--prefer-offline", "--no-audit");
    use(project, manifest);
    console.log(`${name} works from its tarball`);
  }
}
