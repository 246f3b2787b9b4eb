import { Button, Paper, Stack, Text } from "@mantine/core";
import type { ReactNode } from "react";
import type { List } from "../lib/api";
import { Pending, Problem } from "./page";

interface ListingProps<Item> {
  list: List<Item>;
  empty: string;
  children: (item: Item) => ReactNode;
}

/** A list from the API, in each of its states. */
export function Listing<Item>({
  list: { items, error, loadMore },
  empty,
  children,
}: ListingProps<Item>): ReactNode {
  if (!items) return <Pending error={error} />;
  if (items.length === 0) return <Empty>{empty}</Empty>;
  return (
    <Stack gap="xs">
      {items.map(children)}
      <Problem>{error?.message}</Problem>
      {loadMore && (
        <Button variant="default" mx="auto" onClick={loadMore}>
          Show older
        </Button>
      )}
    </Stack>
  );
}

export function Empty({ children }: { children: ReactNode }): ReactNode {
  return (
    <Paper withBorder p="xl">
      <Text c="dimmed" ta="center" size="sm">
        {children}
      </Text>
    </Paper>
  );
}
