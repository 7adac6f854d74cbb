<job_desc>
  <task>
    <application>lehmer</application>
    <command_line>-stderr -fraction-done fraction-done.txt</command_line>
    <fraction_done_filename>fraction-done.txt</fraction_done_filename>
    <checkpoint_filename>checkpoint.txt</checkpoint_filename>
  </task>
</job_desc>
