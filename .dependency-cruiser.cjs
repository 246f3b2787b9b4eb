const swc = require("@swc/core");

// dependency-cruiser never asks swc for JSX, and has no option to, so every .tsx file would be a syntax error.
const { parseFileSync } = swc;
swc.parseFileSync = (file, options) => parseFileSync(file, { ...options, tsx: file.endsWith(".tsx") });

/** What each folder may import of ours, besides itself. */
const MAY_IMPORT = {
  domain: [],
  db: ["domain"],
  temporal: ["domain", "db"],
  watchdog: ["domain", "db", "temporal"],
  // Of activities/ only types, which .oxlintrc.json enforces.
  workflows: ["domain", "activities"],
  activities: ["domain", "db", "temporal", "watchdog"],
  api: ["domain", "db", "temporal"],
  client: ["domain"],
  cli: ["domain", "client", "workers"],
  web: ["domain", "client"],
  workers: ["domain", "db", "temporal", "watchdog", "workflows", "activities", "api"],
};

const SOURCE = `^(${Object.keys(MAY_IMPORT).join("|")})/`;

const layerRules = Object.entries(MAY_IMPORT).map(([folder, others]) => ({
  name: `${folder}-imports-${others.length > 0 ? `only-${others.join("-")}` : "nothing-of-ours"}`,
  from: { path: `^${folder}/` },
  to: {
    dependencyTypes: ["local"],
    pathNot: [`^(${[folder, ...others].join("|")})/`, "^package\\.json$"],
  },
}));

const otherRules = [
  {
    name: "only-server-commands-import-workers",
    from: { path: "^cli/", pathNot: "^cli/(server-commands|database-commands|find-server)\\.ts$" },
    to: { path: "^workers/" },
  },
  {
    name: "only-db-imports-pg",
    from: { path: SOURCE, pathNot: "^(db|workers/local)/" },
    to: { path: "(^|/)node_modules/(@types/)?pg/" },
  },
  { name: "no-cycles", from: { path: SOURCE }, to: { circular: true } },
  {
    // An import that the check can't follow would slip past every rule above.
    name: "our-imports-resolve",
    from: { path: SOURCE },
    to: { couldNotResolve: true, path: "^\\." },
  },
];

/** @type {import("dependency-cruiser").IConfiguration} */
module.exports = {
  forbidden: [...layerRules, ...otherRules].map((rule) => ({ ...rule, severity: "error" })),
  options: {
    // The default parser needs TypeScript 6 or older. This one sees imports of types too.
    parser: "swc",
    doNotFollow: { path: "node_modules" },
    exclude: { path: "^(dist/|\\.[^./])" },
    enhancedResolveOptions: {
      extensions: [".ts", ".tsx", ".js", ".json"],
      exportsFields: ["exports"],
      conditionNames: ["require", "import", "node", "default"],
    },
  },
};
