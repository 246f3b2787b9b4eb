const [{ transform, runtime }] = require("../../jest.config").projects;

/** @type {import("jest").Config} */
module.exports = {
  rootDir: "../..",
  roots: ["<rootDir>/test/live"],
  // Not `*.test.ts`, so that `npm test` leaves these out.
  testMatch: ["**/*.live.ts"],
  transform,
  runtime,
  globalSetup: "<rootDir>/test/live/global-setup.ts",
  // One model server takes all the cores that there are.
  maxWorkers: 1,
  testTimeout: 20 * 60_000,
  verbose: true,
};
