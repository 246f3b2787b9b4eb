const { rmSync } = require("node:fs");

module.exports = async () => {
  const { home, lock, postgres, temporal } = globalThis.butlerServices;
  await Promise.all([postgres.stop(), temporal.stop()]);
  await lock.release();
  rmSync(home, { recursive: true, force: true });
};
