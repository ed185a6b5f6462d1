"""What people see and click, in a form that no platform owns."""
