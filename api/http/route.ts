/** A route is declared once. The same schemas validate its requests and describe it in /openapi.json. */
import type { Request, Response } from "express";
import { z } from "zod";
import type { User } from "../../db/queries/users";
import { fieldErrors } from "../../domain/validation";
import { InvalidRequest } from "./problems";

interface Call<Body, Query, Headers> {
  body: Body;
  query: Query;
  headers: Headers;
  params: Request["params"];
  user: User;
  response: Response;
  /** Aborts when the client has gone. */
  signal: AbortSignal;
}

interface Declaration {
  method: "get" | "post" | "put" | "patch" | "delete";
  /** In Express's form, such as `/tasks/:id`. */
  path: string;
  summary: string;
  body?: z.ZodType;
  /** The body is left unread, for `readUpload`. */
  takesFile?: boolean;
  query?: z.ZodObject;
  headers?: z.ZodObject;
  /** The first is the usual one. */
  statuses?: number[];
  returns: z.ZodType;
  /** With this, the handler writes the response itself. */
  contentType?: string;
  /** Default: any user. A public route is given none, and so needs no database. */
  access?: "public" | "admin";
}

export interface Route extends Declaration {
  serve(request: Request, response: Response, user: User): Promise<void>;
}

export function check<Schema extends z.ZodType>(
  schema: Schema | undefined,
  value: unknown,
): z.output<Schema> {
  const parsed = (schema ?? z.unknown()).safeParse(value);
  if (!parsed.success) throw new InvalidRequest(fieldErrors(parsed.error, value));
  return parsed.data as z.output<Schema>;
}

const NO_QUERY = z.strictObject({});

export function route<
  Body extends z.ZodType,
  Query extends z.ZodObject,
  Headers extends z.ZodObject,
  Returns extends z.ZodType,
>(
  declaration: Declaration & { body?: Body; query?: Query; headers?: Headers; returns: Returns },
  handle: (
    call: Call<z.output<Body>, z.output<Query>, z.output<Headers>>,
  ) => Promise<z.output<Returns> | void>,
): Route {
  return {
    ...declaration,
    async serve(request, response, user) {
      const gone = new AbortController();
      response.on("close", () => gone.abort());
      if (response.closed) return;
      response.status(declaration.statuses?.[0] ?? 200);
      const result = await handle({
        body: check(declaration.body, request.body ?? {}),
        query: check(
          (declaration.query ?? (declaration.access === "public" ? undefined : NO_QUERY)) as
            Query | undefined,
          request.query,
        ),
        headers: check(declaration.headers, request.headers),
        params: request.params,
        user,
        response,
        signal: gone.signal,
      });
      if (response.statusCode === 204) response.end();
      else if (!declaration.contentType) response.json(result);
    },
  };
}

export function pageQuery(defaultLimit: number, maxLimit: number) {
  return z.strictObject({
    limit: z.coerce.number().int().min(1).max(maxLimit).default(defaultLimit),
    cursor: z
      .string()
      .regex(/^\d{1,15}$/, "must be a nextCursor from an earlier page")
      .optional(),
  });
}

export function pageOf<Item extends z.ZodType>(
  item: Item,
): z.ZodObject<{ items: z.ZodArray<Item>; nextCursor: z.ZodNullable<z.ZodString> }> {
  return z.object({ items: z.array(item), nextCursor: z.string().nullable() });
}

/** A list that is short enough to need no second page. */
export function listOf<Item>(items: Item[]): { items: Item[]; nextCursor: null } {
  return { items, nextCursor: null };
}
