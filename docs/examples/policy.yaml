# A shell that cannot push, and a browser that keeps to two sites.
apiVersion: berth.dev/v1alpha1
kind: ToolPolicy
metadata: {name: shell}
spec:
  selector: {registry: default, tools: [Bash]}
  rules:
  - name: no-push
    deny:
      cel: body.command.matches(r'\bgit\s+push\b')
      message: Leave your commits here, and a person will push them.
---
apiVersion: berth.dev/v1alpha1
kind: ToolPolicy
metadata: {name: sites}
spec:
  selector:
    registry: default
    tools: [agent_browser_open, agent_browser_read, agent_browser_tab_new]
  rules:
  - name: plain-url
    deny:
      cel: has(body.url) && !body.url.matches(r'^https?://[A-Za-z0-9.-]+(:[0-9]+)?([/?]|$)')
      message: Give an http or https URL, with its host in ASCII.
  producers:
  - name: host
    cel: "has(body.url) ? url(body.url).getHostname().lowerAscii() : null"
  cedar: |
    // With no url, these tools stay on the page that they have.
    permit (principal, action, resource) unless { context has host };

    permit (principal, action, resource)
    when { context has host && (context.host == "docs.example" || context.host like "*.wiki.example") };

    @id("no-admin") @message("That site is for people.")
    forbid (principal, action, resource)
    when { context has host && context.host == "admin.wiki.example" };
