import http from "node:http";
import { RequestFilteringHttpAgent } from "request-filtering-agent";
import { guardedRequest } from "../../../activities/tools/guarded-http";
import { isAllowedAddress } from "../../../domain/addresses";
import { webSettings } from "../../../domain/settings/web";
import { startSite } from "../../support/web";

const strict = webSettings.parse({});
const allowing = (...allowAddresses: string[]) => webSettings.parse({ allowAddresses });
const refused = { code: "address_refused" };
const answering =
  (...addresses: string[]) =>
  async () =>
    addresses.map((address) => ({ address, family: 4 }));

let site: Awaited<ReturnType<typeof startSite>>;
beforeEach(async () => {
  site = await startSite((request, response) => {
    const to = new URL(request.url!, site.url).searchParams.get("to");
    if (to) response.writeHead(302, { location: to }).end();
    else if (request.url === "/loop") response.writeHead(307, { location: "/loop" }).end();
    else if (request.url === "/endless") response.write("x".repeat(100));
    else request.pipe(response);
  });
});
afterEach(() => site.close());

test.each(["127.0.0.1", "127.1", "0x7f000001", "[::ffff:127.0.0.1]", "[::1]"])(
  "%s is refused",
  async (host) => {
    await expect(guardedRequest(`http://${host}:${site.port}`, {}, strict)).rejects.toMatchObject(refused);
    expect(site.paths).toEqual([]);
  },
);

test.each(["http", "https"])("over %s, a name is refused if any of its addresses is", async (scheme) => {
  const resolve = answering("127.0.0.1", "127.0.0.2");
  await expect(
    guardedRequest(`${scheme}://site.test:${site.port}`, { resolve }, allowing("127.0.0.1")),
  ).rejects.toMatchObject(refused);
  expect(site.paths).toEqual([]);
});

test("a name is looked up once, and reached at the address that was checked", async () => {
  const resolve = jest.fn(answering("127.0.0.1"));
  const options = { resolve, method: "POST", body: "hello" };
  const response = await guardedRequest(`http://site.test:${site.port}`, options, allowing("127.0.0.0/8"));
  expect([response.status, response.body.toString()]).toEqual([200, "hello"]);
  expect(resolve).toHaveBeenCalledTimes(1);
});

test("every redirect is checked", async () => {
  const follow = (to: string) =>
    guardedRequest(
      `${site.url}/?to=${to}`,
      { maxRedirects: 3, resolve: answering("127.0.0.1") },
      allowing("127.0.0.1"),
    );
  expect(await follow("/end")).toMatchObject({ status: 200, url: `${site.url}/end` });
  await expect(follow(`http://[::1]:${site.port}`)).rejects.toMatchObject(refused);
  await expect(follow("data:,hello")).rejects.toMatchObject({ code: "invalid_url" });
  await expect(follow("/loop")).rejects.toMatchObject({ code: "too_many_redirects" });
});

test("redirects are followed only when asked, a body is cut, and a signal ends the wait", async () => {
  const open = webSettings.parse({ allowPrivate: true });
  expect(await guardedRequest(`${site.url}/loop`, {}, open)).toMatchObject({ status: 307 });
  const cut = await guardedRequest(`${site.url}/endless`, { maxBytes: 10 }, open);
  expect([cut.body.length, cut.isCut]).toEqual([10, true]);
  await expect(
    guardedRequest(`${site.url}/endless`, { signal: AbortSignal.timeout(50) }, open),
  ).rejects.toThrow(/abort/i);
});

test("the rule itself, with no connection", () => {
  const special =
    "0.0.0.0 10.1.2.3 100.64.0.1 169.254.1.1 172.31.0.1 192.168.1.1 224.0.0.1 :: fe80::1 fd00::1";
  const wrapped = "::ffff:10.1.2.3 ::10.1.2.3 64:ff9b::10.1.2.3 2002:a01:203::1";
  expect(`${special} ${wrapped}`.split(" ").filter((address) => isAllowedAddress(address, strict))).toEqual(
    [],
  );
  const reserved =
    "192.0.0.1 192.0.2.1 198.18.0.1 240.0.0.1 255.255.255.255 ff02::1 2001::1 2001:db8::1 3fff::1";
  const unassigned = "::a01:203 ::11.0.0.1 64:ff9b:1::b00:1 4000::1";
  expect(
    `${reserved} ${unassigned}`.split(" ").filter((address) => isAllowedAddress(address, strict)),
  ).toEqual([]);
  const ordinary = ["11.0.0.1", "172.32.0.1", "2600::1", "::ffff:11.0.0.1", "64:ff9b::11.0.0.1"];
  expect(ordinary.filter((address) => isAllowedAddress(address, strict))).toEqual(ordinary);
  expect(isAllowedAddress("fd00::1", allowing("fd00::/8"))).toBe(true);
  expect(() => allowing("intranet")).toThrow(/IP address or a range/);
});

// When this fails, request-filtering-agent can replace the check in guarded-http.ts.
test("request-filtering-agent refuses a public IPv4 site behind a NAT64 gateway, which Butler allows", () => {
  const connect = jest.spyOn(http.Agent.prototype as any, "createConnection").mockReturnValue(undefined);
  const refusal = jest.fn();
  try {
    for (const host of ["11.0.0.1", "64:ff9b::b00:1"]) {
      expect(isAllowedAddress(host, strict)).toBe(true);
      new RequestFilteringHttpAgent().createConnection({ host, port: 80 }, refusal);
    }
    expect(connect.mock.calls).toMatchObject([[{ host: "11.0.0.1" }, refusal]]);
    expect(refusal.mock.calls.map(([error]) => error.message)).toEqual([
      expect.stringMatching(/64:ff9b.*not allowed/),
    ]);
  } finally {
    connect.mockRestore();
  }
});
