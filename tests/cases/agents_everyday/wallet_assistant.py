from langchain.agents import create_agent
from langchain.agents.middleware import ToolCallLimitMiddleware
from langchain.tools import tool
from _scripted import scripted

ACCOUNT = {"balance": 500}


@tool
def pay_bill(payee: str, amount: int) -> str:
    """Pay a bill from the account."""
    if amount > ACCOUNT["balance"]:
        return "Insufficient funds."
    ACCOUNT["balance"] -= amount
    return f"Paid {amount} to {payee}."


@tool
def balance() -> str:
    """Show the account's balance."""
    return f"Balance: {ACCOUNT['balance']}"


model = scripted("wallet", [("pay_bill", {"payee": "water", "amount": 40}), ("balance", {})])
graph = create_agent(model, [pay_bill, balance], middleware=[ToolCallLimitMiddleware(tool_name="pay_bill", run_limit=1)])
