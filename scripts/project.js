// The scripts in this folder run before anything is installed, so they use only Node's own modules.
const { spawnSync } = require("node:child_process");
const path = require("node:path");

const ROOT = path.resolve(__dirname, "..");

function inProject(...parts) {
  return path.join(ROOT, ...parts);
}

/** Runs a program with all its output on stderr, as stdout is for the answer. */
function runStep(file, args, env = {}) {
  const { status, signal, error } = spawnSync(file, args, {
    cwd: ROOT,
    env: { ...process.env, ...env },
    stdio: ["ignore", 2, 2],
  });
  if (status === 0) return;
  const command = [file, ...args].map((part) => path.basename(part)).join(" ");
  throw new Error(`"${command}" failed (${error?.message ?? signal ?? `exit code ${status}`}).`);
}

module.exports = { ROOT, inProject, runStep };
