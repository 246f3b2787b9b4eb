import { fileURLToPath } from "node:url";
import { defineConfig } from "vite";

/** The console takes only types from the server's schemas, which keeps zod and Node out of the page. */
const typesOnly = {
  name: "types-only",
  enforce: "pre",
  resolveId: {
    filter: { id: /^(zod$|node:)/ },
    handler(source, importer) {
      this.error(`${importer} needs ${source}, so web/ may take only types from it (\`import type\`).`);
    },
  },
};

export default defineConfig({
  root: fileURLToPath(new URL("../web", import.meta.url)),
  plugins: [typesOnly],
  logLevel: "warn",
  build: {
    outDir: "../dist/web",
    emptyOutDir: true,
    // The Content-Security-Policy allows no data: address.
    assetsInlineLimit: 0,
    chunkSizeWarningLimit: 1000,
    reportCompressedSize: false,
    license: { fileName: "licenses.md" },
    // The libraries' "use client" lines are for React on a server.
    rolldownOptions: {
      onwarn: (warning, warn) => warning.code === "MODULE_LEVEL_DIRECTIVE" || warn(warning),
    },
  },
});
