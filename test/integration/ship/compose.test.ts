import { readFileSync } from "node:fs";
import path from "node:path";
import { parse as parseToml } from "smol-toml";
import { parse } from "yaml";
import { SEARCH_ATTRIBUTES } from "../../../domain/contracts/workflow";
import { needsKeys, parseSettings } from "../../../domain/settings";
import { ROOT } from "../../support/process";

const read = (file: string) => readFileSync(path.join(ROOT, file), "utf8");
const { services } = parse(read("docker-compose.yml"), { merge: true });

test("Compose publishes on loopback only, pins its images, and checks whatever keeps running", () => {
  const all: any[] = Object.values(services);
  expect(all.flatMap(({ ports = [] }) => ports)).toEqual(["127.0.0.1:3000:3000", "127.0.0.1:8233:8080"]);
  expect(all.filter(({ image }) => image && !/:\d+\.\d+/.test(image))).toEqual([]);
  expect(all.filter(({ restart, healthcheck }) => restart && !healthcheck)).toEqual([]);
});

test("the Docker files are in step with the code and with each other", () => {
  expect(needsKeys(parseSettings(parseToml(read("docker/config/settings.toml")), {}))).toBe(true);
  expect(read("docker/temporal/namespace.sh")).toContain(`in ${Object.values(SEARCH_ATTRIBUTES).join(" ")};`);
  expect(read("Dockerfile")).toContain(`postgresql-client-${/:(\d+)/.exec(services.postgres.image)![1]} `);
});
