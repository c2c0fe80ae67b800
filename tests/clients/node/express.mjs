import express from "express";
import { Client } from "leafd";

const ids = new Client(process.env.LEAFD_URLS.split(","));
export const app = express();

app.post("/orders", async (request, response) => {
  const id = await ids.next("order");
  // JSON.stringify refuses a bigint, and a number would round IDs above 2^53.
  response.status(201).json({ id: String(id) });
});
