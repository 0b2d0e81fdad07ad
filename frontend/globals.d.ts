// The globals that the scripts in ipbp_dashboard/assets share.

/** Every script adds its functions here. Those that several scripts call are typed. */
declare var ipbp: {
  set(id: string, props: object): void;
  element(tag: string, className: string, ...children: (Node | string)[]): HTMLElement;
  request(path: string, options?: RequestInit): Promise<Response>;
  note(message: string, kind: string): object;
  tell(control: string, message: string | null, kind?: string): void;
  fail(error: Error): void;
  go(address: string): void;
  root: string;
  path(url?: URL): string;
  // biome-ignore lint/suspicious/noExplicitAny: the others are called by Dash, or only by their own script
  [name: string]: any;
};

declare var dash_clientside: {
  set_props(id: string | object, props: object): void;
  no_update: object;
  callback_context: { triggered_id?: string | object; triggered: { prop_id: string; value: unknown }[] };
};
