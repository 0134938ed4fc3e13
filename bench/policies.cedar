// What berth-bench policy decides by. policy_requests.json has the requests.
permit (principal in Team::"engineering", action in Action::"reading", resource);

permit (principal == Agent::"coder", action in [Action::"Write", Action::"Edit"], resource)
when { context.path like "/workspace/*" };

permit (principal is Agent, action == Action::"Bash", resource == Registry::"default")
when { principal.level >= 3 && context.timeout * 1000 <= 600000 };

permit (principal, action == Action::"open", resource)
when { ["docs.example", "wiki.example", "code.example"].contains(context.host) };

permit (principal, action == Action::"query", resource)
when { decimal(context.cost).lessThan(decimal("2.50")) };

forbid (principal, action, resource)
when { context has path && (context.path like "*/.git/*" || context.path like "*.pem") };

forbid (principal, action, resource)
when { context has command && context.command like "*git*push*" }
unless { principal.hasTag("release") };

forbid (principal, action, resource)
when { context has address && ip(context.address).isInRange(ip("10.0.0.0/8")) };

forbid (principal, action, resource)
when { datetime(context.now).toTime() < duration("6h") };

forbid (principal, action, resource)
unless { if principal has level then principal.level > 0 else false };
