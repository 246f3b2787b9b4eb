const ES_MODULES = "(execa|log-update|cli-truncate|request-filtering-agent)";

/** @type {import("jest").Config} */
module.exports = {
  roots: ["<rootDir>/test"],
  testMatch: ["**/*.test.ts"],
  transform: {
    "\\.ts$": [
      "@swc/jest",
      { jsc: { target: "es2022", parser: { syntax: "typescript" } }, module: { type: "commonjs" } },
    ],
    [`/node_modules/${ES_MODULES}/`]: "<rootDir>/test/support/es-module.js",
  },
  transformIgnorePatterns: [`/node_modules/(?!${ES_MODULES}/)`],
  globalSetup: "<rootDir>/test/support/global-setup.js",
  globalTeardown: "<rootDir>/test/support/global-teardown.js",
  testSequencer: "<rootDir>/test/support/sequencer.js",
  modulePathIgnorePatterns: ["<rootDir>/dist"],
  // Most of a test is waiting, so one file more than Jest's default pays even on two cores.
  maxWorkers: 2,
  testTimeout: 60_000,
};
