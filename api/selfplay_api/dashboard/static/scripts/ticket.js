// A link's fragment is never sent, so it reaches no log. The ticket in it is posted instead.
export function start(form) {
  postTicket(form);
  // A link that differs from this page's address only in its fragment loads no new page.
  addEventListener("hashchange", () => postTicket(form));
}

function postTicket(form) {
  const ticket = location.hash.match(/^#ticket=([\w-]+)$/)?.[1];
  if (!ticket) return;
  history.replaceState(null, "", location.pathname + location.search);
  form.elements.ticket.value = ticket;
  form.submit();
}
