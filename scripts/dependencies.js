const fs = require("node:fs");
const { inProject, runStep } = require("./project");

/** Compares the lock file with npm's own record, which it writes only when an install has finished. */
function isInstalled() {
  const record = inProject("node_modules", ".package-lock.json");
  if (!fs.existsSync(record)) return false;
  const installed = readPackages(record);
  return Object.entries(readPackages(inProject("package-lock.json"))).every(([place, wanted]) => {
    if (place === "") return true;
    // Most optional packages are binaries for other platforms.
    return installed[place] ? installed[place].version === wanted.version : wanted.optional;
  });
}

function install() {
  console.error("Installing dependencies…");
  // NODE_ENV=production would leave out the compiler, and `npm start --silent` would hide errors.
  runStep("npm", ["ci", "--include=dev", "--no-audit", "--no-fund", "--loglevel=error"]);
}

function readPackages(file) {
  return JSON.parse(fs.readFileSync(file, "utf8")).packages;
}

module.exports = { install, isInstalled };
