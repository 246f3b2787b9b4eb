const { createHash } = require("node:crypto");
const fs = require("node:fs");
const path = require("node:path");
const { inProject, runStep } = require("./project");

const MAIN = inProject("dist", "cli", "main.js");
const STAMP = inProject("dist", ".sources-hash");
const BUILD_INPUTS = ["package.json", "package-lock.json", "tsconfig.json", "scripts/compile.js"];

function isBuilt() {
  return fs.existsSync(MAIN) && fs.existsSync(STAMP) && fs.readFileSync(STAMP, "utf8") === hashSources();
}

function build() {
  console.error("Building…");
  // Taken first, so that an edit made during the build causes another.
  const hash = hashSources();
  fs.rmSync(inProject("dist"), { recursive: true, force: true });
  runStep(process.execPath, [inProject("node_modules", "typescript", "bin", "tsc")]);
  runStep(process.execPath, [inProject("dist", "workers", "bundle-workflows.js")]);
  fs.chmodSync(MAIN, 0o755);
  fs.writeFileSync(STAMP, hash);
}

/** By content, since a checkout or a copy changes times without changing code. */
function hashSources() {
  const hash = createHash("sha256");
  for (const file of [...BUILD_INPUTS, ...listSources()]) {
    hash
      .update(`${file}\0`)
      .update(fs.readFileSync(inProject(file)))
      .update("\0");
  }
  return hash.digest("hex");
}

/** The folders that tsconfig.json includes, and client/, which is compiled because cli/ imports it. */
function listSources() {
  const { include } = JSON.parse(fs.readFileSync(inProject("tsconfig.json"), "utf8"));
  return [...new Set([...include, "client"])]
    .filter((folder) => fs.existsSync(inProject(folder)))
    .flatMap((folder) =>
      fs.readdirSync(inProject(folder), { recursive: true }).map((file) => path.join(folder, file)),
    )
    .filter((file) => /\.(tsx?|json)$/.test(file))
    .sort();
}

module.exports = { MAIN, build, isBuilt };
