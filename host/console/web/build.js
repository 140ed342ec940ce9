// Builds ../dist. With --check it writes nothing, and fails if ../dist is not what the sources build.
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { build } from "esbuild";

const dist = "../dist";

const bundle = await build({
  entryPoints: { console: "src/main.tsx" },
  outdir: dist,
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2023",
  charset: "utf8",
  legalComments: "none",
  metafile: true,
  write: false,
});

/** Joins the licences of the packages that the bundle has code from. */
function licences() {
  const folders = Object.keys(bundle.metafile.inputs).flatMap(
    (path) => path.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? [],
  );
  const texts = [...new Set(folders)].sort().map((folder) => {
    const { name, version } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
    return `${name} ${version}\n\n${readFileSync(join(folder, "LICENSE"), "utf8").trim()}\n`;
  });
  return texts.join(`\n${"-".repeat(72)}\n\n`);
}

function readFolder(folder) {
  return readdirSync(folder).map((name) => [name, readFileSync(join(folder, name), "utf8")]);
}

const built = new Map([
  ...readFolder("static"),
  ...bundle.outputFiles.map((file) => [basename(file.path), file.text]),
  ["licenses.txt", licences()],
]);

if (process.argv.includes("--check")) {
  const committed = new Map(readFolder(dist));
  const stale = [...new Set([...built.keys(), ...committed.keys()])].filter((name) => built.get(name) !== committed.get(name));
  if (stale.length > 0) {
    console.error(`Out of date in host/console/dist: ${stale.join(", ")}. Run "npm run build" in host/console/web.`);
    process.exit(1);
  }
} else {
  rmSync(dist, { recursive: true, force: true });
  mkdirSync(dist);
  for (const [name, text] of built) {
    writeFileSync(join(dist, name), text);
  }
}
