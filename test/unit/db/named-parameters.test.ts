import { readdirSync, readFileSync } from "node:fs";
import path from "node:path";

const QUERIES = path.join(__dirname, "../../../db/queries");

test("a query with more than three parameters names them", () => {
  const files = readdirSync(QUERIES, { recursive: true, encoding: "utf8" }).filter((file) =>
    file.endsWith(".ts"),
  );
  expect(files).toContain("files.ts");
  expect(
    files.filter((file) => /\$([4-9]|\d\d)/.test(readFileSync(path.join(QUERIES, file), "utf8"))),
  ).toEqual([]);
});
